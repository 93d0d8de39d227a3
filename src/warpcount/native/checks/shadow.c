// The checker's memory: what it keeps of each cluster, and of each page of global memory.
#include "checks.h"

static void exhaust(Worker *worker) { halt(worker, STATUS_TOO_LARGE_TO_CHECK, worker->code.ops, 1); }

// Null if there is no memory, which ends the launch.
void *zeros_or_halt(Worker *worker, size_t bytes) {
  void *zeros = calloc(MAX(bytes, 1u), 1);
  if (!zeros) exhaust(worker);
  return zeros;
}

// Makes a list at least so long. The new items are zeros.
static bool lengthen(Worker *worker, typeof(((Shadow *)0)->seats) *list, size_t count, size_t item) {
  if (count > list->room) {
    void *items = zeros_or_halt(worker, 2 * count * item);
    if (!items) return false;
    if (list->items) memcpy(items, list->items, list->count * item);
    free(list->items);
    list->items = items, list->room = 2 * count;
  }
  list->count = MAX(list->count, count);
  return true;
}

uint32_t tick(const Actor *actor) {
  if (actor->shadow->now == UINT32_MAX) exhaust(actor->worker);
  else ++actor->shadow->now;
  return actor->shadow->now;
}

static void begin_stint(Worker *worker, Watched *cluster) {
  Shadow *shadow = worker->checker->state;
  shadow->worker = worker, shadow->watched = cluster;
  shadow->stint_start = tick(&(Actor){.worker = worker, .shadow = shadow});
  if (lengthen(worker, &shadow->stints, shadow->stints.count + 1, sizeof(Stint)))
    ((Stint *)shadow->stints.items)[shadow->stints.count - 1] = (Stint){shadow->stint_start, cluster->serial};
}

INLINE size_t seat_number(const Worker *worker) { return worker->cluster.blocks->seat / worker->cluster.block_count; }

Actor actor_of(Worker *worker) {
  Shadow *shadow = worker->checker->state;
  if (shadow->worker != worker) begin_stint(worker, ((Watched **)shadow->seats.items)[seat_number(worker)]);
  uint32_t agent = worker->turn.block->rank * worker->geometry.block_warps + worker->turn.warp->number;
  return (Actor){worker, worker->checker, shadow, shadow->watched, &shadow->watched->warps[agent], agent};
}

// Of the cluster that ran at that time.
uint32_t serial_at(const Actor *actor, uint32_t time) {
  const Stint *stint = actor->shadow->stints.items;
  for (size_t count = actor->shadow->stints.count; count > 1; count -= count / 2)
    if (stint[count / 2].start <= time) stint += count / 2;
  return stint->serial;
}

History *history_of(const Actor *actor, uint32_t serial) { return (History *)actor->shadow->histories.items + serial; }

static void free_watched(Watched *cluster) {
  if (!cluster) return;
  for (WatchedBlock *block = cluster->blocks; block < cluster->blocks + cluster->block_count; ++block) {
    free(block->planes[0]);
    free(block->local_times);
  }
  free(cluster->fenced);
  free(cluster->warps);
  free(cluster);
}

static void provide_clocks(Worker *worker, Watched *cluster) {
  size_t width = cluster->width, barriers = cluster->block_count * (BLOCK_BARRIERS + 1);
  cluster->fenced = zeros_or_halt(worker, (2 + barriers + cluster->agents + 2 * (NEAR_CHANNELS + 1)) * width * 4);
  cluster->warps = zeros_or_halt(worker, cluster->agents * sizeof(WatchedWarp));
  if (worker->status) return;
  cluster->fenced_device = cluster->fenced + width;
  cluster->barriers = cluster->fenced_device + width;
  for (uint32_t agent = 0; agent < cluster->agents; ++agent)
    cluster->warps[agent].clock = cluster->barriers + (barriers + agent) * width;
  cluster->channels = cluster->barriers + (barriers + cluster->agents) * width;
}

static Watched *new_watched(Worker *worker) {
  Watched *cluster = zeros_or_halt(worker, sizeof *cluster);
  if (!cluster) return NULL;
  const Block *first = worker->cluster.blocks;
  size_t cells = (first->shared.span >> worker->checker->shared_shift) + 1, warps = worker->geometry.block_warps;
  cluster->block_count = worker->cluster.block_count;
  cluster->agents = cluster->block_count * warps, cluster->width = 2 * cluster->agents + 1;
  provide_clocks(worker, cluster);
  for (WatchedBlock *block = cluster->blocks; block < cluster->blocks + cluster->block_count; ++block) {
    block->planes[0] = zeros_or_halt(worker, PLANES * cells * sizeof(Stamp));
    for (int plane = 1; block->planes[0] && plane < PLANES; ++plane)
      block->planes[plane] = block->planes[0] + plane * cells;
    block->local_times = zeros_or_halt(worker, first->local.span * warps * LANES);
  }
  return cluster;
}

void watch_cluster(Worker *worker) {
  Checker *checker = worker->checker;
  if (!checker->state && !(checker->state = zeros_or_halt(worker, sizeof(Shadow)))) return;
  Shadow *shadow = checker->state;
  if (!lengthen(worker, &shadow->seats, seat_number(worker) + 1, sizeof(Watched *))) return;
  Watched **seat = (Watched **)shadow->seats.items + seat_number(worker),
          *cluster = *seat = *seat ?: new_watched(worker);
  if (worker->status || !lengthen(worker, &shadow->histories, shadow->histories.count + 1, sizeof(History))) return;
  cluster->serial = shadow->histories.count - 1;
  for (int axis = 0; axis < 3; ++axis)
    ((History *)shadow->histories.items)[cluster->serial].origin[axis] = worker->cluster.blocks->index[axis];
  begin_stint(worker, cluster);
  cluster->start = shadow->now, cluster->last_heard = 0;
  for (WatchedBlock *block = cluster->blocks; block < cluster->blocks + cluster->block_count; ++block)
    block->written = block->written_end = 0;
  for (WatchedWarp *warp = cluster->warps; warp < cluster->warps + cluster->agents; ++warp) {
    warp->settled = cluster->start, warp->last_store = UINT32_MAX;
    warp->groups = warp->clock[cluster->width - 1] = 0;
  }
  // The one time in a clock that another cluster's accesses are held against.
  for (uint32_t *clock = cluster->barriers; clock < cluster->warps->clock; clock += cluster->width)
    clock[cluster->width - 1] = 0;
  for (size_t index = 0; cluster->has_released && index < 2 * (NEAR_CHANNELS + 1); ++index)
    cluster->channels[(index + 1) * cluster->width - 1] = 0;
  cluster->has_released = cluster->has_fenced_device = false;
  for (Op *op = cluster->first_window; op && op <= cluster->last_window; ++op) op->window.span = 0;
  cluster->first_window = cluster->last_window = NULL;
}

bool is_blank_at(const Region *region, uint64_t offset) {
  return inherited_taint(region, offset, 1) == CAUSE_VARYING_DATA << CAUSE_SHIFT;
}

static void note_blanks(Worker *worker, Page *page, const Region *region) {
  uint64_t offset = page->start - region->start;
  if (!inherits_taints(region)) return;
  const Range *range = range_at(region->inherited, offset);
  for (uint64_t first = 0, end; first < page->span; first = end, ++range) {
    end = MIN(range->end - offset, page->span);
    if (!is_blank_at(region, offset + first)) continue;
    if (!page->is_blank && !(page->is_blank = zeros_or_halt(worker, page->span))) return;
    memset(page->is_blank + first, true, end - first);
  }
}

// In an open hash table, whose room is a power of two.
static Page **place_of_page(Page **table, size_t room, uint64_t start) {
  size_t index = hashed(start) >> 32;
  while (table[index & (room - 1)] && table[index & (room - 1)]->start != start) ++index;
  return &table[index & (room - 1)];
}

static bool make_room_for_page(Worker *worker, Shadow *shadow) {
  if (2 * shadow->pages.count < shadow->pages.room) return true;
  size_t room = MAX(4 * shadow->pages.room, 64u);
  Page **old = shadow->pages.items, **table = zeros_or_halt(worker, room * sizeof *table);
  if (!table) return false;
  for (size_t index = 0; index < shadow->pages.room; ++index)
    if (old[index]) *place_of_page(table, room, old[index]->start) = old[index];
  free(old);
  shadow->pages.items = table, shadow->pages.room = room;
  return true;
}

// Null for an address outside all allocations, or if there is no memory.
Page *page_at(const Actor *actor, uint64_t address) {
  Shadow *shadow = actor->shadow;
  Page **recent = &shadow->recent[(address / PAGE_BYTES ^ address >> 22) % RECENT_PAGES];
  if (*recent && address - (*recent)->start < (*recent)->span) return *recent;
  const Region *region = region_of(actor->worker, SPACE_GLOBAL, address);
  uint64_t offset = (address - region->start) & -PAGE_BYTES;
  if (address - region->start >= region->span || !make_room_for_page(actor->worker, shadow)) return NULL;
  Page **place = place_of_page(shadow->pages.items, shadow->pages.room, region->start + offset);
  if (!*place && (*place = zeros_or_halt(actor->worker, sizeof(Page)))) {
    ++shadow->pages.count;
    **place = (Page){
        .start = region->start + offset, .span = MIN(region->span - offset, PAGE_BYTES), .host = region->host + offset};
    note_blanks(actor->worker, *place, region);
  }
  return *recent = *place;
}

// Null if there is no memory.
Stamp *plane_in(Worker *worker, Page *page, int plane, uint32_t cell_shift) {
  if (!page->planes[plane])
    page->planes[plane] = zeros_or_halt(worker, ((page->span >> cell_shift) + 1) * sizeof(Stamp));
  return page->planes[plane];
}

// The lanes write one after another from the address on.
void digest_lanes(Checker *checker, uint64_t address, uint32_t lanes, uint32_t size, const Row *data) {
  uint32_t kept = ALL_LANES >> (32 - 8 * MIN(size, 4u)), first = lowest_bit(lanes), poison = checker->poison;
  uint64_t digest = 0;
  for (uint32_t word = 0; word < words_in(size); ++word) {
    for (uint32_t index = 0, count = count_bits(lanes); index < count; ++index) {
      uint64_t value = data[word][first + index] & kept;
      digest += hashed(((value == poison ? 0 : value) + 1) * hashed(address + index * size + word));
    }
  }
  checker->digest += digest;
}

// Before they are made.
void note_global_writes(const Actor *actor, Page *page, uint64_t address, uint32_t lanes, uint32_t size,
                        const Row *data) {
  digest_lanes(actor->checker, address, lanes, size, data);
  if (actor->checker->keeps_originals && !page->original && (page->original = zeros_or_halt(actor->worker, page->span)))
    memcpy(page->original, page->host, page->span);
}

#define FOR_PAGES(page, shadow)                                 \
  for (size_t index = 0; index < (shadow)->pages.room; ++index) \
    for (Page *page = ((Page **)(shadow)->pages.items)[index]; page; page = NULL)

// Exchanges what the launch has written with what was there before.
EXPORT void swap_originals(Checker *checker) {
  uint8_t held[PAGE_BYTES];
  if (!checker->state) return;
  FOR_PAGES(page, checker->state) {
    if (!page->original) continue;
    memcpy(held, page->host, page->span);
    memcpy(page->host, page->original, page->span);
    memcpy(page->original, held, page->span);
  }
}

// Forgets the accesses, so that the same launch can run again. What memory was like before it is kept.
EXPORT void restart_checks(Checker *checker) {
  Shadow *shadow = checker->state;
  checker->digest = checker->hazard_count = 0;
  if (!shadow) return;
  for (size_t seat = 0; seat < shadow->seats.count; ++seat) free_watched(((Watched **)shadow->seats.items)[seat]);
  for (size_t serial = 0; serial < shadow->histories.count; ++serial)
    free(((History *)shadow->histories.items)[serial].releases);
  free(shadow->seats.items), free(shadow->histories.items), free(shadow->stints.items);
  FOR_PAGES(page, shadow) {
    for (int plane = 0; plane < PLANES; ++plane) free(page->planes[plane]), page->planes[plane] = NULL;
  }
  *shadow = (Shadow){.pages = shadow->pages};
}

EXPORT void end_checks(Checker *checker) {
  restart_checks(checker);
  if (!checker->state) return;
  FOR_PAGES(page, checker->state) free(page->original), free(page->is_blank), free(page);
  free(checker->state->pages.items);
  free(checker->state);
  checker->state = NULL;
}
