// From device addresses to host ones. Every address passes `locate`, or lies in a window that did.
#pragma once

#include "runtime.h"

// A routine's argument rows begin with an address, and its data follows.
enum { LOW_ROW, HIGH_ROW, OFFSET_ROW, DATA_ROW };
enum { READS = 1, WRITES = 2 };

typedef uint32_t Row[LANES];

INLINE uint32_t words_in(uint32_t size) { return MAX(size / 4, 1u); }
INLINE bool is_wide(uint32_t space) { return space == SPACE_GLOBAL || space == SPACE_GENERIC; }

INLINE uint64_t address_in(const Worker *worker, uint32_t lane, uint32_t space) {
  const Row *rows = worker->scratch.arguments;
  uint64_t high = (uint64_t)rows[HIGH_ROW][lane] << 32;
  if (is_wide(space)) return (high | rows[LOW_ROW][lane]) + (int32_t)rows[OFFSET_ROW][0];
  return high | (uint32_t)(rows[LOW_ROW][lane] + rows[OFFSET_ROW][0]);
}

INLINE uint32_t true_space(uint32_t space, uint64_t address) {
  if (space != SPACE_GENERIC) return space == SPACE_MBARRIER ? SPACE_CLUSTER : space;
  return address >> 32 == SHARED_WINDOW ? SPACE_CLUSTER : address >> 32 == LOCAL_WINDOW ? SPACE_LOCAL : SPACE_GLOBAL;
}

// These two take a true space.
INLINE bool is_shared(uint32_t space) { return space == SPACE_SHARED || space == SPACE_CLUSTER; }

INLINE Block *block_at(const Worker *worker, uint32_t space, uint64_t address) {
  uint32_t rank = (uint32_t)address >> RANK_SHIFT;
  return space == SPACE_CLUSTER && rank < worker->cluster.block_count ? &worker->cluster.blocks[rank]
                                                                      : worker->turn.block;
}

// An address with another rank than the block's keeps it, and so lies out of bounds.
INLINE uint32_t offset_in(const Block *block, uint32_t address) {
  return address >> RANK_SHIFT == block->rank ? address & ((1u << RANK_SHIFT) - 1) : address;
}

INLINE uint8_t *local_memory_of(const Worker *worker, uint32_t lane) {
  const Region *local = &worker->turn.block->local;
  return local->host + (worker->turn.warp->number * LANES + lane) * local->span;
}

// regions.c
Region *region_of(Worker *worker, uint32_t space, uint64_t address);
uint32_t inherited_taint(const Region *region, uint64_t offset, uint32_t size);
uint8_t *locate(Worker *worker, Op *op, uint32_t space, uint64_t address, uint32_t size, uint32_t lane, int intent);

// tracking.c
void check_load(Worker *worker, Op *op, uint32_t lanes, uint32_t space, uint32_t size);
void check_store(Worker *worker, Op *op, uint32_t lanes, uint32_t space, uint32_t size, bool is_asynchronous);
void check_atomic(Worker *worker, Op *op, uint32_t lanes, uint32_t space, uint32_t size, uint8_t family);
void lend_to_copy(Worker *worker, const Op *op, uint32_t address, uint32_t size);

// writes.c
uint32_t log_lanes(Worker *worker, const Op *op, uint32_t lanes, uint32_t space, uint32_t size, bool is_atomic);
void log_read_lanes(Worker *worker, Op *op, uint32_t lanes, uint32_t space, uint32_t size);
bool is_logged(const Region *region, uint64_t offset, uint32_t size);
void logged_lines_from(const Region *region, uint64_t offset, uint64_t *first, uint64_t *end);

// claims.c
bool claim_lanes(Worker *worker, const Op *op, uint32_t lanes, uint32_t space, uint32_t size, uint32_t use);

// journal.c
void enter_in_journal(Worker *worker, const Op *op, uint32_t lanes);

// Before an access. If it gives true, the op must keep no window, since its handler would then make no claims.
INLINE bool claim(Worker *worker, const Op *op, uint32_t lanes, uint32_t space, uint32_t size, int intent) {
  if (!worker->speculation.sites || !is_wide(space)) return false;
  const SiteUse *site = &worker->speculation.sites[op->site];
  uint32_t use = intent == READS ? site->of_loads : intent == WRITES ? USE_WRITE : site->of_atomics;
  // A later cluster would otherwise be likely to draw a ticket first.
  if (intent == (READS | WRITES) && use == USE_WRITE && lanes) become_earliest(worker);
  return use && claim_lanes(worker, op, lanes, space, size, use);
}

// Lists a global region, so that what follows the launch need not look at all the others.
INLINE void note_use(const Worker *worker, Region *region) {
  Region *table = worker->memory.regions;
  if (!region->is_used && !__atomic_exchange_n(&region->is_used, true, __ATOMIC_RELAXED))
    region->next_used = __atomic_exchange_n(&table->next_used, (uint32_t)(region - table), __ATOMIC_RELAXED);
}

INLINE bool logs_reads(const Worker *worker, uint32_t space) { return worker->memory.logs_reads && is_wide(space); }

// The host address of a lane's access, or null after a fault.
INLINE uint8_t *host_of(Worker *worker, Op *op, uint32_t space, uint32_t size, uint32_t lane, int intent) {
  uint64_t address = address_in(worker, lane, space), offset = address - op->window.start;
  if (offset < op->window.span && offset + size <= op->window.span && !(address & (size - 1)))
    return op->window.host + offset;
  if (space == SPACE_LOCAL && (uint32_t)address + (uint64_t)size <= worker->turn.block->local.span &&
      !(address & (size - 1)))
    return local_memory_of(worker, lane) + (uint32_t)address;
  return locate(worker, op, space, address, size, lane, intent);
}

// In lane order, so that a fault names the lowest thread.
INLINE bool locate_stores(Worker *worker, Op *op, uint32_t lanes, uint32_t space, uint32_t size,
                          uint8_t *hosts[LANES]) {
  FOR_BITS(lane, lanes)
    if (!(hosts[lane] = host_of(worker, op, space, size, lane, WRITES))) return false;
  return true;
}

// The H100 stores 128 bytes' worth of lanes at a time. Where some of those collide, the lowest wins.
INLINE uint32_t lane_in_store_order(uint32_t turn, uint32_t size) { return turn ^ (LANES - 1) >> (size >> 3); }

// A caller's array need not be aligned on the host, so these go through memcpy.
INLINE void read_lane(const uint8_t *host, uint32_t size, Row *rows, uint32_t lane) {
  for (uint32_t index = 0; index < words_in(size); ++index) {
    uint32_t word = 0;
    memcpy(&word, host + 4 * index, MIN(size, 4u));
    rows[index][lane] = word;
  }
}

INLINE void write_lane(uint8_t *host, uint32_t size, const Row *rows, uint32_t lane) {
  for (uint32_t index = 0; index < words_in(size); ++index) memcpy(host + 4 * index, &rows[index][lane], MIN(size, 4u));
}

INLINE bool holds(const uint8_t *host, uint32_t size, const Row *rows, uint32_t lane) {
  for (uint32_t index = 0; index < words_in(size); ++index)
    if (memcmp(host + 4 * index, &rows[index][lane], MIN(size, 4u))) return false;
  return true;
}

// The lanes whose address is `size` bytes after that of the lane before.
INLINE uint32_t following_lanes(const Worker *worker, uint32_t size) {
  const uint32_t *low = worker->scratch.arguments[LOW_ROW], *high = worker->scratch.arguments[HIGH_ROW];
  uint32_t found = 0;
  for (uint32_t lane = 1; lane < LANES; ++lane)
    found |= LANE_BITS[lane] &
             -(uint32_t)((low[lane] == low[lane - 1] + size) & (high[lane] == high[lane - 1]) & (low[lane] >= size));
  return found;
}

// Goes through the lanes whose addresses are in global memory, taking neighbours together.
typedef struct {
  uint32_t lanes;  // that are still to come
  uint64_t followers;
  Region *region;
  uint32_t first_lane;
  uint64_t start, end;  // in the region
} Runs;

INLINE Runs runs_of(const Worker *worker, uint32_t lanes, uint32_t size) {
  return (Runs){.lanes = lanes, .followers = lanes & following_lanes(worker, size), .region = worker->memory.regions};
}

INLINE bool next_run(Worker *worker, Runs *runs, uint32_t space, uint32_t size) {
  while (runs->lanes) {
    uint32_t first = runs->first_lane = lowest_bit(runs->lanes);
    uint64_t address = address_in(worker, first, space);
    if (address - runs->region->start >= runs->region->span) runs->region = region_of(worker, SPACE_GLOBAL, address);
    runs->start = address - runs->region->start;
    uint64_t room = runs->start < runs->region->span ? (runs->region->span - runs->start) >> lowest_bit(size) : 0;
    uint64_t count = MIN(1u + lowest_bit(~(runs->followers >> (first + 1))), room);
    runs->lanes &= ~(uint32_t)(((1ull << MAX(count, 1u)) - 1) << first);
    runs->end = runs->start + count * size;
    if (count) return true;
  }
  return false;
}

INLINE bool logs_writes(const Worker *worker, uint32_t space) { return worker->memory.logs_writes && is_wide(space); }

// Blocks run in no fixed order on a GPU, so which of their values stays in one place is a race.
INLINE void note_conflict(Worker *worker, const Op *op) {
  worker->tracking.blocks_conflict = true;
  taint_site(worker, op->site, taint_from(CAUSE_RACE, op));
}

// Before a store writes.
INLINE void log_store(Worker *worker, const Op *op, uint32_t lanes, uint32_t space, uint32_t size,
                      uint8_t *const hosts[LANES]) {
  FOR_BITS(lane, logs_writes(worker, space) ? log_lanes(worker, op, lanes, space, size, false) : 0)
    if (!holds(hosts[lane], size, worker->scratch.arguments + DATA_ROW, lane)) note_conflict(worker, op);
}

// Gives each size its own copy of a call, in which SIZE is a constant.
#define FOR_SIZE(size, call) \
  switch (size) {            \
    case 1: {                \
      enum { SIZE = 1 };     \
      call;                  \
    } break;                 \
    case 2: {                \
      enum { SIZE = 2 };     \
      call;                  \
    } break;                 \
    case 4: {                \
      enum { SIZE = 4 };     \
      call;                  \
    } break;                 \
    case 8: {                \
      enum { SIZE = 8 };     \
      call;                  \
    } break;                 \
    case 16: {               \
      enum { SIZE = 16 };    \
      call;                  \
    } break;                 \
    default: {               \
      enum { SIZE = 32 };    \
      call;                  \
    } break;                 \
  }
