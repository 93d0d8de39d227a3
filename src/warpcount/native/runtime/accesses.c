// Loads, stores and atomics that a handler cannot do with one vector access.
#include "memory.h"
#include "simd.h"

// What to add to a lane's low word to get its host address, if all the lanes lie aligned in the op's window.
// The loop has no branch, so that it becomes vector code.
INLINE bool find_common_base(const Worker *worker, const Op *op, uint32_t lanes, uint32_t space, uint32_t size,
                             uintptr_t *base) {
  const Row *rows = worker->scratch.arguments;
  uint32_t leader = lowest_bit(lanes), first = rows[LOW_ROW][leader], high = rows[HIGH_ROW][leader];
  uint32_t least = first, most = first, low_bits = 0, other_high = 0;
  for (uint32_t lane = 0; lane < LANES; ++lane) {
    uint32_t is_on = -(uint32_t)((lanes & LANE_BITS[lane]) != 0),
             low = (rows[LOW_ROW][lane] & is_on) | (first & ~is_on);
    least = MIN(least, low);
    most = MAX(most, low);
    low_bits |= low ^ first;
    other_high |= (rows[HIGH_ROW][lane] ^ high) & is_on;
  }
  // A narrow address that wraps between the lanes leaves the window, since no window crosses 2^32.
  uint64_t address = address_in(worker, leader, space), start = address - (first - least) - op->window.start;
  *base = (uintptr_t)op->window.host + start - least;
  return !other_high && !((low_bits | address) & (size - 1)) && start < op->window.span &&
         start + (most - least) + size <= op->window.span;
}

// Whether each four lanes read four words in a row, as they do of a matrix fragment.
INLINE bool are_in_fours(const uint32_t *lows) {
  Words others = {0};
  for (int chunk = 0; chunk < CHUNKS; ++chunk) {
    Words words = ((const Words *)lows)[chunk];
#define FIRST(lane) words[(lane) / 4 * 4]
#define DISTANCE(lane) (lane) % 4 * 4
    Words firsts = {EACH_LANE(FIRST)};
    others |= ((words - firsts) ^ (Words){EACH_LANE(DISTANCE)}) | (Words)(words < firsts);
#undef FIRST
#undef DISTANCE
  }
  return !any_lane((Ints)others != 0);
}

INLINE void gather(Row *restrict rows, uintptr_t base, const uint32_t *lows, uint32_t size) {
  if (size == 4 && are_in_fours(lows)) {
    for (int chunk = 0; chunk < CHUNKS; ++chunk) ((Words *)*rows)[chunk] = gather_fours(base, lows + WIDTH * chunk);
    return;
  }
  for (uint32_t lane = 0; lane < LANES; ++lane) read_lane((const uint8_t *)(base + lows[lane]), size, rows, lane);
}

INLINE void load_lanes(Worker *worker, Op *op, uint32_t lanes, uint32_t space, uint32_t size) {
  const uint32_t *lows = worker->scratch.arguments[LOW_ROW];
  Row *results = worker->scratch.results;
  uintptr_t base;
  if (lanes != ALL_LANES) memset(results, 0, ROW * words_in(size));
  if (!lanes) return;
  if (!op->window.span && !host_of(worker, op, space, size, lowest_bit(lanes), READS)) return;
  if (!find_common_base(worker, op, lanes, space, size, &base)) {
    FOR_BITS(lane, lanes) {
      const uint8_t *host = host_of(worker, op, space, size, lane, READS);
      if (!host) return;
      read_lane(host, size, results, lane);
    }
  } else if (lanes == ALL_LANES) {
    gather(results, base, lows, size);
  } else {
    FOR_BITS(lane, lanes) read_lane((uint8_t *)(base + lows[lane]), size, results, lane);
  }
}

// For a handler that has checked the addresses. `host` is where the least of the low words leads.
EXPORT void gather_lanes(Row *rows, const uint8_t *host, const uint32_t *lows, uint32_t least, uint32_t size) {
  FOR_SIZE(size, gather(rows, (uintptr_t)host - least, lows, SIZE))
}

// Hot code is compiled for the patterns that its loads have had.
INLINE void note_breaks(const Worker *worker, const Op *op, uint32_t size) {
  Breaks *breaks = &worker->code.breaks[op->site];
  uint32_t of_same = ~following_lanes(worker, 0), of_following = ~following_lanes(worker, size);
  if (of_same & ~breaks->of_same) __atomic_fetch_or(&breaks->of_same, of_same, __ATOMIC_RELAXED);
  if (of_following & ~breaks->of_following) __atomic_fetch_or(&breaks->of_following, of_following, __ATOMIC_RELAXED);
}

ROUTINE(load, uint32_t space, uint32_t size) {
  if (lanes == ALL_LANES) note_breaks(worker, op, size);
  if (worker->tracking.is_checking) {
    check_load(worker, op, lanes, space, size);
    return;
  }
  bool has_claims = claim(worker, op, lanes, space, size, READS);
  FOR_SIZE(size, load_lanes(worker, op, lanes, space, SIZE))
  if (has_claims) op->window.span = 0;
  if (logs_reads(worker, space)) log_read_lanes(worker, op, lanes, space, size);
  if (worker->checker) watch_load(worker, op, lanes, space, size);
}

// The usual store: each half of the warp writes a row of words. Gives false, with nothing done, for any other.
INLINE bool store_rows(Worker *worker, Op *op, uint32_t space) {
  enum { HALF = LANES / 2, BYTES = ROW / 2 };
  const Row *data = worker->scratch.arguments + DATA_ROW;
  uint8_t *hosts[2];
  if ((following_lanes(worker, 4) | 1 | 1 << HALF) != ALL_LANES) return false;
  for (int half = 0; half < 2; ++half) {
    uint64_t address = address_in(worker, HALF * half, space), offset = address - op->window.start;
    if (offset >= op->window.span || offset + BYTES > op->window.span || address % 4) return false;
    hosts[half] = op->window.host + offset;
  }
  if (hosts[0] + BYTES > hosts[1] && hosts[1] + BYTES > hosts[0]) return false;
  FOR_BITS(lane, logs_writes(worker, space) ? log_lanes(worker, op, ALL_LANES, space, 4, false) : 0)
    if (!holds(hosts[lane / HALF] + 4 * (lane % HALF), 4, data, lane)) note_conflict(worker, op);
  for (int half = 0; half < 2; ++half) memcpy(hosts[half], *data + HALF * half, BYTES);
  return true;
}

INLINE void store_lanes(Worker *worker, Op *op, uint32_t lanes, uint32_t space, uint32_t size) {
  const Row *data = worker->scratch.arguments + DATA_ROW;
  const uint32_t *lows = worker->scratch.arguments[LOW_ROW];
  uint8_t *hosts[LANES];
  uintptr_t base;
  if (!op->window.span && !host_of(worker, op, space, size, lowest_bit(lanes), WRITES)) return;
  if (size == 4 && lanes == ALL_LANES && store_rows(worker, op, space)) return;
  if (find_common_base(worker, op, lanes, space, size, &base)) {
    for (uint32_t lane = 0; lane < LANES; ++lane) hosts[lane] = (uint8_t *)(base + lows[lane]);
  } else if (!locate_stores(worker, op, lanes, space, size, hosts)) {
    return;
  }
  log_store(worker, op, lanes, space, size, hosts);
  for (uint32_t turn = 0; turn < LANES; ++turn) {
    uint32_t lane = lane_in_store_order(turn, size);
    if (has_bit(lanes, lane)) write_lane(hosts[lane], size, data, lane);
  }
}

ROUTINE(store, uint32_t space, uint32_t size, uint32_t is_asynchronous, uint32_t is_only_access) {
  if (worker->tracking.is_checking) {
    check_store(worker, op, lanes, space, size, is_asynchronous);
    return;
  }
  if (worker->checker && !watch_store(worker, op, lanes, space, size)) return;
  ++worker->turn.side_effects;
  if (!is_only_access) op->window.span = 0;  // a load's window may be read-only
  bool has_claims = claim(worker, op, lanes, space, size, WRITES);
  FOR_SIZE(size, store_lanes(worker, op, lanes, space, SIZE))
  // With no window, the handler cannot store by itself and so pass the log by.
  if (logs_writes(worker, space) || has_claims || !is_only_access || worker->checker) op->window.span = 0;
}

// The leading lanes of an atomic, up to the first that is sure to collide with its neighbour.
static uint32_t batch_of(const Worker *worker, uint32_t lanes) {
  uint32_t batch = 0;
  uint64_t previous = UINT64_MAX;
  FOR_BITS(lane, lanes) {
    if (worker->scratch.arguments[LOW_ROW][lane] == previous) break;
    batch |= 1u << lane;
    previous = worker->scratch.arguments[LOW_ROW][lane];
  }
  return batch;
}

INLINE void fetch_lanes(Worker *worker, Op *op, uint32_t lanes, uint32_t space, uint32_t size) {
  FOR_BITS(lane, batch_of(worker, lanes)) {
    const uint8_t *host = host_of(worker, op, space, size, lane, READS | WRITES);
    if (!host) return;
    read_lane(host, size, worker->scratch.results, lane);
  }
}

// While races are checked, only one worker runs, and it runs the first clusters.
INLINE bool is_deferred(const Worker *worker, const Op *op) {
  const SiteUse *sites = worker->speculation.sites;
  return sites && sites[op->site].of_atomics == USE_DEFERRED && !worker->tracking.is_checking;
}

ROUTINE(fetch, uint32_t space, uint32_t size) {
  if (is_deferred(worker, op)) {
    claim(worker, op, lanes, space, size, READS | WRITES);
    if (lanes) enter_in_journal(worker, op, lanes);
    return;
  }
  claim(worker, op, batch_of(worker, lanes), space, size, READS | WRITES);
  FOR_SIZE(size, fetch_lanes(worker, op, lanes, space, SIZE))
  if (logs_reads(worker, space)) log_read_lanes(worker, op, batch_of(worker, lanes), space, size);
}

// Global atomics of several threads meet only if they have 4 or 8 bytes.
INLINE bool swap_if_unchanged(uint8_t *host, uint32_t space, uint32_t size, const Row *old, uint32_t lane) {
  const Row *new = old + words_in(size);
  if (!holds(host, size, old, lane)) return false;
  if (space != SPACE_SHARED && size == 4 && (uintptr_t)host % 4 == 0)
    return __sync_bool_compare_and_swap((uint32_t *)host, old[0][lane], new[0][lane]);
  if (space != SPACE_SHARED && size == 8 && (uintptr_t)host % 8 == 0)
    return __sync_bool_compare_and_swap((uint64_t *)host, (uint64_t)old[1][lane] << 32 | old[0][lane],
                                        (uint64_t)new[1][lane] << 32 | new[0][lane]);
  write_lane(host, size, new, lane);
  return true;
}

INLINE void commit_lanes(Worker *worker, Op *op, uint32_t lanes, uint32_t space, uint32_t size) {
  FOR_BITS(lane, lanes) {
    uint8_t *host = host_of(worker, op, space, size, lane, READS | WRITES);
    if (!host) return;
    worker->scratch.results[0][lane] = swap_if_unchanged(host, space, size, worker->scratch.arguments + DATA_ROW, lane);
  }
}

ROUTINE(commit, uint32_t space, uint32_t size, uint32_t family) {
  uint32_t batch = batch_of(worker, lanes);
  ++worker->turn.side_effects;
  give_all(worker, 0, is_deferred(worker, op));
  if (is_deferred(worker, op)) return;
  if (worker->status) return;  // else the fetch has found these addresses sound
  if (worker->checker) watch_atomic(worker, op, batch, space, size);
  if (worker->tracking.is_checking) check_atomic(worker, op, batch, space, size, family);
  if (logs_writes(worker, space) && log_lanes(worker, op, batch, space, size, true)) note_conflict(worker, op);
  FOR_SIZE(size, commit_lanes(worker, op, batch, space, SIZE))
  FOR_BITS(lane, worker->policy.rehearses ? lanes : 0)
    if (!worker->scratch.results[0][lane]) taint_site(worker, op->site, LANES_MET);
}
