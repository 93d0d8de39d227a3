// Holds each load, store and atomic against the stamps in the cells that it touches.
//
// An op comes here only while it has no window. A load keeps one where it can neither race nor read unwritten bytes.
#include "checks.h"

// One instruction's access.
typedef struct {
  Actor actor;
  Op *op;
  const CheckRule *rule;
  uint32_t given_space, size;
} Visit;

// Where one lane's lies.
typedef struct {
  uint32_t space, lane;  // SPACE_SHARED stands for any block's
  uint64_t address;      // in shared memory, the rank and the offset
  Stamp own;
  Stamp oldest;  // any stamp below it is of an access that is over, or none
  Page *page;
  Stamp **planes;
  uint32_t offset, shift;
} Spot;

static void report_access(const Visit *visit, const Spot *spot, uint32_t kind, const Party *other) {
  Party own = party_of(&visit->actor, visit->op->site, lane_of(spot->own));
  report_hazard(&visit->actor,
                (Hazard){kind, spot->space, visit->size, 0, spot->address, {other ? *other : own, own}, 0});
}

// False for local memory, which no other thread sees, and outside all allocations.
INLINE bool find_spot(const Visit *visit, uint32_t lane, bool writes, Spot *spot) {
  const Actor *actor = &visit->actor;
  uint64_t address = address_in(actor->worker, lane, visit->given_space);
  uint32_t space = true_space(visit->given_space, address);
  bool is_async = visit->rule->is_async_copy && visit->given_space != SPACE_MBARRIER && (writes || is_shared(space));
  uint32_t stamped_lane = is_async ? ASYNC_COPY : visit->rule->is_collective ? WHOLE_WARP : lane;
  spot->own = stamp_of(actor, visit->rule, stamped_lane);
  spot->lane = lane, spot->space = space, spot->address = space == SPACE_GLOBAL ? address : (uint32_t)address;
  if (is_shared(space)) {
    const Block *block = block_at(actor->worker, space, address);
    spot->space = SPACE_SHARED, spot->offset = offset_in(block, address), spot->shift = actor->checker->shared_shift;
    spot->address = block->rank << RANK_SHIFT | spot->offset;
    spot->planes = actor->cluster->blocks[block->rank].planes;
    spot->oldest = (Stamp)actor->warp->settled << TIME_SHIFT;
    return true;
  }
  if (space != SPACE_GLOBAL) return false;
  if (!spot->page || address - spot->page->start >= spot->page->span) spot->page = page_at(actor, address);
  if (!spot->page) return false;
  spot->offset = address - spot->page->start, spot->shift = actor->checker->global_shift;
  spot->planes = spot->page->planes, spot->oldest = 1;
  return spot->offset + visit->size <= spot->page->span;
}

// Null if there is no memory.
INLINE Stamp *plane_of(const Visit *visit, const Spot *spot, int plane) {
  return spot->planes[plane] ?: plane_in(visit->actor.worker, spot->page, plane, spot->shift);
}

INLINE Stamp stamp_in(const Spot *spot, int plane, uint32_t cell) {
  return spot->planes[plane] ? spot->planes[plane][cell] : 0;
}

#define FOR_SPOT_CELLS(cell, spot, size) \
  for (uint32_t cell = (spot)->offset >> (spot)->shift; cell << (spot)->shift < (spot)->offset + (size); ++cell)

INLINE bool is_one_place(const Visit *visit, uint32_t lanes) {
  const Worker *worker = visit->actor.worker;
  return address_in(worker, lowest_bit(lanes), visit->given_space) ==
         address_in(worker, 31 - __builtin_clz(lanes), visit->given_space);
}

// Where an array is only part of its allocation, the runtime does not see an access run past its end.
static void keep_to_array(const Visit *visit, uint32_t lanes) {
  if (!visit->rule->array || !is_wide(visit->given_space)) return;
  CheckedArray *array = &visit->actor.checker->arrays[visit->rule->array - 1];
  Window *window = &visit->op->window;
  FOR_BITS(lane, array->end ? lanes : 0) {
    Spot spot = {SPACE_GLOBAL, .address = address_in(visit->actor.worker, lane, SPACE_GLOBAL)};
    spot.own = stamp_of(&visit->actor, visit->rule, visit->rule->is_collective ? WHOLE_WARP : lane);
    if (spot.address >= array->end) report_access(visit, &spot, HAZARD_KIND_PAST_ARRAY, NULL);
    else array->is_touched = true;
  }
  if (array->end) window->span = MIN(window->span, array->end - MIN(window->start, array->end));
}

// Races.

static uint32_t serial_of(const Actor *actor, Stamp stamp) {
  return time_of(stamp) >= actor->shadow->stint_start ? actor->cluster->serial : serial_at(actor, time_of(stamp));
}

static bool precedes(const Actor *actor, Stamp stamp, uint32_t own_lane) {
  uint32_t time = time_of(stamp), agent = agent_of(stamp), lane = lane_of(stamp), serial = serial_of(actor, stamp);
  const WatchedWarp *warp = actor->warp;
  if (serial != actor->cluster->serial) return precedes_from_afar(actor, stamp, serial);
  if (lane == ASYNC_COPY) return time < warp->clock[actor->cluster->agents + agent];
  if (time < warp->clock[agent]) return true;
  return agent == actor->agent &&
         (lane == own_lane || MAX(lane, own_lane) >= LANES || time < warp->lane_clocks[own_lane][lane]);
}

INLINE bool is_unordered(const Visit *visit, const Spot *spot, Stamp stamp) {
  if (stamp < spot->oldest) return false;
  bool is_own = !((uint32_t)(stamp ^ spot->own) >> LANE_SHIFT) && time_of(stamp) >= visit->actor.shadow->stint_start;
  return (!is_own || lane_of(stamp) == ASYNC_COPY) && !precedes(&visit->actor, stamp, lane_of(spot->own));
}

INLINE const CheckRule *rule_of(const Visit *visit, Stamp stamp) {
  return &visit->actor.checker->rules[site_of(visit->actor.checker, stamp)];
}

// Shared memory's instructions do not say that they are atomic loads and stores, so their use has to.
static bool is_meant_to_meet(const Visit *visit, const Spot *spot, Stamp stamp) {
  const Actor *actor = &visit->actor;
  const CheckRule *own = visit->rule, *other = rule_of(visit, stamp);
  uint32_t scope = MIN(own->scope, other->scope), warps = actor->worker->geometry.block_warps;
  if (own->polls || other->polls || scope == SCOPE_DEVICE) return true;
  if (visit->given_space == SPACE_MBARRIER && own->arrives && other->arrives) return true;
  if (spot->space == SPACE_SHARED) return scope || own->releases || other->releases;
  return scope && serial_of(actor, stamp) == actor->cluster->serial && agent_of(stamp) / warps == actor->agent / warps;
}

static void report_race(const Visit *visit, const Spot *spot, Stamp stamp) {
  const Actor *actor = &visit->actor;
  const uint32_t *origin = history_of(actor, serial_of(actor, stamp))->origin;
  Party other = {site_of(actor->checker, stamp), {origin[0], origin[1], origin[2]}, agent_of(stamp), lane_of(stamp)};
  report_access(visit, spot, HAZARD_KIND_RACE, &other);
}

INLINE bool races_with(const Visit *visit, const Spot *spot, Stamp stamp) {
  return stamp >= spot->oldest && !(MIN(visit->rule->scope, rule_of(visit, stamp)->scope) == SCOPE_DEVICE) &&
         is_unordered(visit, spot, stamp) && !is_meant_to_meet(visit, spot, stamp);
}

// Of the reads that are not ordered before this one, that of another warp is the likelier to race with a later write.
INLINE void record_read(const Visit *visit, const Spot *spot, uint32_t cell) {
  Stamp *readers = plane_of(visit, spot, READER), *rivals;
  if (!readers) return;
  Stamp last = readers[cell];
  readers[cell] = spot->own;
  if (!is_unordered(visit, spot, last) || !(rivals = plane_of(visit, spot, RIVAL))) return;
  bool is_from_own_warp = agent_of(last) == visit->actor.agent && time_of(last) >= visit->actor.shadow->stint_start;
  if (!is_from_own_warp || !is_unordered(visit, spot, rivals[cell])) rivals[cell] = last;
}

INLINE void check_read(const Visit *visit, const Spot *spot) {
  FOR_SPOT_CELLS(cell, spot, visit->size) {
    Stamp writer = stamp_in(spot, WRITER, cell);
    const CheckRule *rule = writer >= spot->oldest && spot->space == SPACE_SHARED ? rule_of(visit, writer) : NULL;
    if (rule && rule->releases)
      acquire_at(&visit->actor, spot->space, spot->address & (rule->arrives ? -8 : -1), rule->arrives);
    if (races_with(visit, spot, writer)) report_race(visit, spot, writer);
    if (!visit->rule->ends_unseen && visit->given_space != SPACE_MBARRIER) record_read(visit, spot, cell);
  }
}

INLINE bool is_atomic(const CheckRule *rule) { return rule->scope || rule->arrives; }

// Then it is a flag, whose writers take turns by its value.
INLINE bool is_polled(const Visit *visit, const Spot *spot, uint32_t cell) {
  Stamp reader = stamp_in(spot, READER, cell);
  return reader >= spot->oldest && rule_of(visit, reader)->polls;
}

// A write that repeats another thread's races neither with it nor with the reads since. If the two
// are one warp's, each of its lanes may read that.
INLINE void check_write(const Visit *visit, const Spot *spot, bool is_same_value) {
  Stamp *writers = plane_of(visit, spot, WRITER), *rivals;
  FOR_SPOT_CELLS(cell, spot, writers ? visit->size : 0) {
    Stamp last = writers[cell];
    writers[cell] = spot->own;
    bool is_contested = races_with(visit, spot, last) && !is_polled(visit, spot, cell);
    if (is_contested && is_same_value) visit->actor.checker->has_equal_writes = true;
    else if (is_contested) report_race(visit, spot, last);
    bool is_repeat = is_same_value && (is_contested || !((last ^ spot->own) & ~LANE_FIELD));
    for (int plane = READER; plane < PLANES && !is_repeat; ++plane) {
      Stamp reader = stamp_in(spot, plane, cell);
      if (races_with(visit, spot, reader) &&
          !is_read_signalled(&visit->actor, reader, serial_of(&visit->actor, reader)))
        report_race(visit, spot, reader);
    }
    if (last < spot->oldest) continue;
    if (is_same_value && lane_of(spot->own) < LANES && lane_of(last) != lane_of(spot->own))
      writers[cell] += (Stamp)(WHOLE_WARP - lane_of(spot->own)) << LANE_SHIFT;
    // Other threads' atomics must come after a plain write too.
    if (is_atomic(visit->rule) && !is_atomic(rule_of(visit, last)) && (rivals = plane_of(visit, spot, RIVAL)))
      rivals[cell] = last;
  }
}

// Unwritten memory.

INLINE bool is_unwritten(const Visit *visit, const Spot *spot, uint32_t byte) {
  Stamp writer = stamp_in(spot, WRITER, (spot->offset + byte) >> spot->shift);
  if (spot->space == SPACE_GLOBAL) return !writer && spot->page->is_blank && spot->page->is_blank[spot->offset + byte];
  return time_of(writer) < visit->actor.cluster->start && spot->offset >= visit->actor.worker->geometry.reserved_shared;
}

// A mask of the words of the access of which no byte has been written.
INLINE uint32_t unwritten_words(const Visit *visit, const Spot *spot) {
  uint32_t words = 0;
  for (uint32_t word = 0; word < words_in(visit->size); ++word) {
    uint32_t byte = 4 * word, end = byte + MIN(visit->size, 4u);
    while (byte < end && is_unwritten(visit, spot, byte)) ++byte;
    words |= (uint32_t)(byte == end) << word;
  }
  return words;
}

// If other words were written these may be a structure's padding, and get the one value that the digest ignores.
static void note_unwritten(const Visit *visit, const Spot *spot, uint32_t words) {
  report_access(visit, spot, HAZARD_KIND_UNWRITTEN_READ, NULL);
  uint32_t poison = visit->actor.checker->poison;
  if (poison && count_bits(words) == words_in(visit->size)) poison ^= (1 + spot->address / 4 % 61) * 0x102;
  FOR_BITS(word, visit->rule->is_poisoned ? words : 0)
    visit->actor.worker->scratch.results[word][spot->lane] = poison & ALL_LANES >> (32 - 8 * MIN(visit->size, 4u));
}

static void visit_local(const Visit *visit, const Spot *spot, bool writes) {
  const Actor *actor = &visit->actor;
  const Block *block = actor->worker->turn.block;
  if (actor->checker->frame && spot->address + actor->checker->frame < block->local.span)
    report_access(visit, spot, HAZARD_KIND_OUTSIDE, NULL);
  uint64_t offset = local_memory_of(actor->worker, spot->lane) - block->local.host + spot->address;
  uint32_t *times = actor->cluster->blocks[block->rank].local_times + offset / 4, words = 0;
  for (uint32_t word = 0; word < words_in(visit->size); ++word) {
    if (writes) times[word] = actor->shadow->now;
    words |= (uint32_t)(times[word] < actor->cluster->start) << word;
  }
  if (words && actor->checker->tracks_local) note_unwritten(visit, spot, words);
}

// Loads.

// Narrows the op's window to bytes around this read that all have been written.
static void keep_shared_window(const Visit *visit, const Spot *spot) {
  Watched *cluster = visit->actor.cluster;
  WatchedBlock *block = cluster->blocks;
  const Region *shared = &visit->actor.worker->turn.block->shared;
  uint32_t step = 1u << spot->shift, *first = &block->written, *end = &block->written_end;
  const Stamp *writers = spot->planes[WRITER];
  if (spot->offset < *first || spot->offset >= *end) *first = *end = spot->offset & -step;
  while (*first && time_of(writers[(*first - step) >> spot->shift]) >= cluster->start) *first -= step;
  while (*end + step <= shared->span && time_of(writers[*end >> spot->shift]) >= cluster->start) *end += step;
  visit->op->window = (Window){*first, *end - *first, shared->host + *first, 0};
  cluster->first_window = cluster->first_window ? MIN(cluster->first_window, visit->op) : visit->op;
  cluster->last_window = MAX(cluster->last_window, visit->op);
}

// Whether the op's window is in a buffer that the launch only reads, and has no unwritten byte. Then so has each lane
// that lies in it.
static bool has_harmless_window(const Visit *visit) {
  const Window *window = &visit->op->window;
  if (visit->rule->reads_written_buffer || true_space(visit->given_space, window->start) != SPACE_GLOBAL) return false;
  const Region *region = region_of(visit->actor.worker, SPACE_GLOBAL, window->start);
  uint64_t offset = window->start - region->start;
  if (!inherits_taints(region) || !window->span) return true;
  return range_at(region->inherited, offset)->end >= offset + window->span && !is_blank_at(region, offset);
}

static void watch_loaded_lanes(const Visit *visit, uint32_t lanes) {
  const CheckRule *rule = visit->rule;
  Window *window = &visit->op->window;
  bool is_mbarrier = visit->given_space == SPACE_MBARRIER, is_harmless = has_harmless_window(visit);
  uint64_t previous = UINT64_MAX;
  uint32_t repeats = 0, words = 0;
  Spot spot = {0};
  FOR_BITS(lane, lanes) {
    uint64_t address = address_in(visit->actor.worker, lane, visit->given_space);
    if (is_harmless && address - window->start < window->span && address - window->start + visit->size <= window->span)
      continue;
    repeats = address == previous && spot.space != SPACE_LOCAL ? repeats + 1 : 0, previous = address;
    if (repeats > 1 && !words) continue;  // two lanes stand for all of a broadcast's
    if (!find_spot(visit, lane, false, &spot)) {
      if (spot.space == SPACE_LOCAL) visit_local(visit, &spot, false);
      else if (!visit->actor.worker->status) report_access(visit, &spot, HAZARD_KIND_OUTSIDE, NULL);
      continue;
    }
    if (!repeats && (rule->scope || rule->polls)) acquire_at(&visit->actor, spot.space, spot.address, is_mbarrier);
    if ((words = is_mbarrier ? 0 : unwritten_words(visit, &spot))) note_unwritten(visit, &spot, words);
    if (spot.space == SPACE_GLOBAL ? rule->reads_written_buffer : !rule->is_quiet) check_read(visit, &spot);
  }
  if (rule->is_quiet && visit->given_space == SPACE_SHARED && visit->actor.cluster->block_count == 1)
    keep_shared_window(visit, &spot);
  else if (!is_harmless) window->span = 0;
}

INLINE Visit visit_of(Worker *worker, Op *op, uint32_t space, uint32_t size) {
  return (Visit){actor_of(worker), op, &worker->checker->rules[op->site], space, size};
}

// After the load, whose results it may poison.
void watch_load(Worker *worker, Op *op, uint32_t lanes, uint32_t space, uint32_t size) {
  if (worker->status || !lanes || space == SPACE_CONSTANT) return;
  Visit visit = visit_of(worker, op, space, size);
  bool is_stamped = space == SPACE_SHARED ? !visit.rule->is_quiet : visit.rule->reads_written_buffer;
  bool may_be_flag = visit.actor.cluster->has_released && is_one_place(&visit, lanes);
  uint32_t left = is_stamped && !may_be_flag ? stamp_runs(&visit.actor, visit.rule, lanes, space, size, false) : lanes;
  if (left) watch_loaded_lanes(&visit, left);
  else op->window.span = 0;
  keep_to_array(&visit, lanes);
}

// Stores and atomics.

// Whether the store leaves what the last write did, which may be that of another of its lanes.
INLINE bool stores_same_value(const Visit *visit, const Spot *spot, uint8_t *const hosts[LANES], uint32_t others) {
  const Row *data = visit->actor.worker->scratch.arguments + DATA_ROW;
  Stamp last = stamp_in(spot, WRITER, spot->offset >> spot->shift);
  FOR_BITS(other, (uint16_t)last == visit->rule->slot && time_of(last) == time_of(spot->own) ? others : 0) {
    if (hosts[other] != hosts[spot->lane]) continue;
    uint8_t stored[4 * MAX_ACCESS_WORDS];
    write_lane(stored, visit->size, data, other);
    return holds(stored, visit->size, data, spot->lane);
  }
  return holds(hosts[spot->lane], visit->size, data, spot->lane);
}

static void watch_stored_lanes(const Visit *visit, uint32_t lanes, uint32_t chosen, bool may_be_flag) {
  Worker *worker = visit->actor.worker;
  const Row *data = worker->scratch.arguments + DATA_ROW;
  uint8_t *hosts[LANES];
  Spot spot = {0};
  if (!locate_stores(worker, visit->op, lanes, visit->given_space, visit->size, hosts)) return;
  FOR_BITS(lane, chosen) {
    if (!find_spot(visit, lane, true, &spot)) {
      if (spot.space == SPACE_LOCAL) visit_local(visit, &spot, true);
      if (worker->checker->digests_local) digest_lanes(worker->checker, spot.address, 1u << lane, visit->size, data);
      continue;
    }
    if (spot.space == SPACE_GLOBAL)
      note_global_writes(&visit->actor, spot.page, spot.address, 1u << lane, visit->size, data);
    if (visit->rule->writes_back && holds(hosts[lane], visit->size, data, lane) && !unwritten_words(visit, &spot)) {
      worker->checker->has_equal_writes = true;
      continue;
    }
    check_write(visit, &spot, stores_same_value(visit, &spot, hosts, lanes & ~(1u << lane)));
    if (visit->rule->scope && spot.space == SPACE_GLOBAL) signal_at(&visit->actor, spot.address);
    if (may_be_flag) release_at(&visit->actor, visit->rule, spot.space, spot.address, true);
  }
}

// Before the store. False after a fault.
bool watch_store(Worker *worker, Op *op, uint32_t lanes, uint32_t space, uint32_t size) {
  op->window.span = 0;  // a load's window may be read-only
  if (worker->status || !lanes) return !worker->status;
  Visit visit = visit_of(worker, op, space, size);
  keep_to_array(&visit, lanes);
  bool may_be_flag =
      visit.actor.cluster->has_released && (is_one_place(&visit, lanes) || visit.rule->scope || visit.rule->releases);
  uint32_t left = may_be_flag ? lanes : stamp_runs(&visit.actor, visit.rule, lanes, space, size, true);
  if (left) watch_stored_lanes(&visit, lanes, left, may_be_flag);
  if (space != SPACE_LOCAL) visit.actor.warp->last_store = op->site;
  return !worker->status;
}

// Before an atomic's lanes commit. One that finds that another has changed its words comes again.
void watch_atomic(Worker *worker, Op *op, uint32_t lanes, uint32_t space, uint32_t size) {
  const Row *old = worker->scratch.arguments + DATA_ROW, *new = old + words_in(size);
  Visit visit = visit_of(worker, op, space, size);
  Spot spot = {0};
  keep_to_array(&visit, lanes);
  FOR_BITS(lane, lanes) {
    if (!find_spot(&visit, lane, true, &spot)) continue;
    if (!visit.rule->overwrites && count_bits(unwritten_words(&visit, &spot)) == words_in(size))
      report_access(&visit, &spot, HAZARD_KIND_UNWRITTEN_UPDATE, NULL);
    if (spot.space == SPACE_GLOBAL) note_global_writes(&visit.actor, spot.page, spot.address, 1u << lane, size, new);
    if (!visit.rule->arrives) acquire_at(&visit.actor, spot.space, spot.address, false);
    check_write(&visit, &spot, false);
    if (visit.rule->overwrites && spot.space == SPACE_GLOBAL) signal_at(&visit.actor, spot.address);
    uint32_t top = words_in(size) - 1;
    release_at(&visit.actor, visit.rule, spot.space, spot.address, (old[top][lane] ^ new[top][lane]) >> 31);
    visit.actor.warp->last_store = op->site;
  }
}
