// Accesses that also keep the taint of each cell of memory, and notice races and memory that nothing wrote.
//
// Tracked steps always come here, and all others while the start of a launch is checked for races.
#include "memory.h"
#include "stamps.h"

// Where one lane's access lies.
typedef struct {
  uint32_t space;
  Region *region;
  uint64_t offset;  // from the region's host address
} Place;

// Most lanes stay in their neighbour's region.
INLINE void find_place(Worker *worker, Place *place, uint32_t space, uint32_t lane, const uint8_t *host) {
  uint64_t address = address_in(worker, lane, space);
  place->space = true_space(space, address);
  if (place->space != SPACE_GLOBAL || !place->region->start || address - place->region->start >= place->region->span)
    place->region = region_of(worker, place->space, address);
  place->offset = host - place->region->host;
}

INLINE Cell *cell_at(const Worker *worker, const Place *place, uint32_t byte) {
  Cell *cell = &place->region->cells[(place->offset + byte) >> place->region->cell_shift];
  if (place->space != SPACE_GLOBAL && MAX(cell->writer, cell->reader) >> EPOCH_SHIFT < worker->turn.block->first_epoch)
    *cell = (Cell){0};  // an earlier block's
  return cell;
}

// Runs the statement that follows for the first byte of each cell in `size` bytes from `first`.
#define FOR_CELLS(byte, place, first, size)                                       \
  for (uint32_t byte = (first); (place).region->cells && byte < (first) + (size); \
       byte += 1u << (place).region->cell_shift)

// What `size` bytes held before the launch, or before their block.
INLINE uint32_t initial_taint(const Op *op, const Place *place, uint32_t byte, uint32_t size) {
  if (place->region->begins_blank) return place->offset < place->region->preset ? 0 : taint_from(CAUSE_UNWRITTEN, op);
  return place->region->inherited ? inherited_taint(place->region, place->offset + byte, size) : 0;
}

INLINE uint32_t taint_in(const Cell *cell, const Op *op, const Place *place, uint32_t byte, uint32_t size) {
  if (cell->is_written) return cell->taint;
  uint32_t initial = initial_taint(op, place, byte, MIN(size, 1u << place->region->cell_shift));
  return MAX(cell->taint, initial);
}

// What the bytes carry apart from their cells.
INLINE uint32_t least_taint(const Worker *worker, const Op *op, const Place *place, uint32_t byte, uint32_t size) {
  uint32_t taint = MAX(place->region->taint, place->space == SPACE_GLOBAL ? worker->tracking.global_taint : 0);
  uint32_t initial = place->region->cells ? 0 : initial_taint(op, place, byte, size);
  return MAX(taint, initial);
}

INLINE bool has_awaited(const Worker *worker, const Warp *warp, const Cell *cell) {
  return cell->store <= (warp == worker->turn.warp ? warp->copies.awaited : warp->copies.published);
}

// Whether an asynchronous copy into the cell may still be on its way. Its writer is in this cluster.
INLINE bool is_in_flight(const Worker *worker, const Place *place, const Cell *cell) {
  if (cell->role != ROLE_TARGET) return false;
  const Block *blocks = worker->cluster.blocks;
  if (place->space != SPACE_GLOBAL && cell->store <= worker->turn.block->copies_awaited) return false;
  return !has_awaited(worker, &blocks[stamp_rank(worker, cell->writer)].warps[cell->writer & WARP_MASK], cell);
}

// Whether an asynchronous copy may not have read the cell yet.
INLINE bool is_lent(const Worker *worker, Cell *cell) {
  for (uint32_t warp = 0; cell->role == ROLE_SOURCE && warp < worker->geometry.block_warps; ++warp)
    if (has_awaited(worker, &worker->turn.block->warps[warp], cell)) cell->role = ROLE_NONE;
  return cell->role == ROLE_SOURCE;
}

// A copy to global memory is about to read these bytes of the block's shared memory.
void lend_to_copy(Worker *worker, const Op *op, uint32_t address, uint32_t size) {
  Place place = {SPACE_SHARED, &worker->turn.block->shared, offset_in(worker->turn.block, address)};
  FOR_CELLS(byte, place, 0, place.offset + size <= place.region->span ? size : 0) {
    Cell *cell = cell_at(worker, &place, byte);
    if (!is_ordered(worker, cell->writer) || is_in_flight(worker, &place, cell)) continue;  // its load is doubted
    if (is_ordered(worker, cell->reader)) {
      cell->reader_site = op->site;
      cell->reader_steers = 0;
    }
    cell->role = ROLE_SOURCE;
    cell->store = worker->tracking.stores;
  }
}

// Of the causes that only running shows, and that the instruction therefore passes on by its site.
INLINE void note_hazard(Worker *worker, uint32_t site, uint32_t taint) {
  uint32_t cause = taint >> CAUSE_SHIFT;
  if (cause == CAUSE_RACE || cause == CAUSE_EARLY_READ || cause == CAUSE_UNWRITTEN) taint_site(worker, site, taint);
}

INLINE uint32_t read_cell(Worker *worker, const Op *op, const Place *place, uint32_t byte, uint32_t size, bool steers) {
  Cell *cell = cell_at(worker, place, byte);
  uint32_t taint = taint_in(cell, op, place, byte, size);
  if (!is_ordered(worker, cell->writer)) taint = MAX(taint, taint_from(CAUSE_RACE, op));
  else if (is_in_flight(worker, place, cell)) taint = MAX(taint, taint_from(CAUSE_EARLY_READ, op));
  if (is_ordered(worker, cell->reader) && !is_lent(worker, cell)) {
    cell->reader_site = op->site;
    cell->reader_steers = 0;
  }
  cell->reader = restamped(worker, cell->reader);
  uint8_t steering = steers ? steering_of(worker, op) : 0;
  cell->reader_steers |= steering;
  if (steering & STEERING_WORK && cell->writer) worker->tracking.work_reads_writes = true;
  return taint;
}

INLINE void load_tracked_lanes(Worker *worker, Op *op, uint32_t lanes, uint32_t space, uint32_t size, bool steers) {
  Row *results = worker->scratch.results;
  Place place = {.region = worker->memory.regions};
  uint32_t word_size = MIN(size, 4u), taints[MAX_ACCESS_WORDS] = {0};
  const uint8_t *previous = NULL;
  memset(results, 0, 2 * words_in(size) * ROW);
  FOR_BITS(lane, lanes) {
    const uint8_t *host = host_of(worker, op, space, size, lane, READS);
    if (!host) return;
    read_lane(host, size, results, lane);
    bool is_stray = host == worker->stray.bytes;
    if (host != previous && !is_stray) find_place(worker, &place, space, lane, host);
    for (uint32_t word = 0; host != previous && word < words_in(size); ++word) {  // once for a broadcast
      uint32_t taint =
          is_stray ? taint_from(CAUSE_STRAY_READ, op) : least_taint(worker, op, &place, 4 * word, word_size);
      FOR_CELLS(byte, place, 4 * word, is_stray ? 0 : word_size) {
        uint32_t held = read_cell(worker, op, &place, byte, word_size, steers);
        taint = MAX(taint, held);
      }
      if (taint) note_hazard(worker, op->site, taint);
      taints[word] = taint;
    }
    for (uint32_t word = 0; word < words_in(size); ++word) results[words_in(size) + word][lane] = taints[word];
    previous = host;
  }
}

static void load_tracked(Worker *worker, Op *op, uint32_t lanes, uint32_t space, uint32_t size, bool steers) {
  claim(worker, op, lanes, space, size, READS);
  if (worker->status == STATUS_CONFLICT) return;
  FOR_SIZE(size, load_tracked_lanes(worker, op, lanes, space, SIZE, steers))
  if (logs_reads(worker, space)) log_read_lanes(worker, op, lanes, space, size);
  if (worker->checker) watch_load(worker, op, lanes, space, size);
}

ROUTINE(tracked_load, uint32_t space, uint32_t size) { load_tracked(worker, op, lanes, space, size, true); }

// A plain load, while every access is checked. It leaves no window, so that its handler comes here again.
void check_load(Worker *worker, Op *op, uint32_t lanes, uint32_t space, uint32_t size) {
  load_tracked(worker, op, lanes, space, size, false);
  op->window.span = 0;
}

// On a GPU this write might have come before a load that has come first here.
INLINE void check_readers(Worker *worker, const Op *op, Cell *cell) {
  if (is_ordered(worker, cell->reader) && !is_lent(worker, cell)) return;
  taint_site(worker, cell->reader_site, taint_from(CAUSE_RACE, op));
  if (cell->reader_steers) report_finding(worker, taint_from(CAUSE_RACE, op), op, cell->reader_steers);
}

// Two writes to one place race unless they are ordered or alike. So do those of two lanes in one store.
INLINE void note_store(Worker *worker, const Op *op, Cell *cell, uint32_t taint, bool changes, bool is_asynchronous) {
  if (cell->store == worker->tracking.stores || !is_ordered(worker, cell->writer)) {
    taint = MAX(taint, cell->taint);
    if (changes || cell->family) {
      taint = MAX(taint, taint_from(CAUSE_RACE, op));
      taint_site(worker, op->site, taint_from(CAUSE_RACE, op));
    }
  }
  cell->writer = restamped(worker, cell->writer);
  cell->taint = taint;
  cell->store = worker->tracking.stores;
  cell->is_written = true;
  cell->role = is_asynchronous ? ROLE_TARGET : ROLE_NONE;
  cell->family = 0;
}

INLINE void store_tracked_lanes(Worker *worker, Op *op, uint32_t lanes, uint32_t space, uint32_t size,
                                bool is_asynchronous) {
  const Row *data = worker->scratch.arguments + DATA_ROW;
  Place place = {.region = worker->memory.regions};
  uint32_t word_size = MIN(size, 4u);
  uint8_t *hosts[LANES];
  if (!locate_stores(worker, op, lanes, space, size, hosts)) return;
  log_store(worker, op, lanes, space, size, hosts);
  for (uint32_t turn = 0; turn < LANES; ++turn) {
    uint32_t lane = lane_in_store_order(turn, size);
    if (!has_bit(lanes, lane)) continue;
    bool changes = !holds(hosts[lane], size, data, lane);
    write_lane(hosts[lane], size, data, lane);
    find_place(worker, &place, space, lane, hosts[lane]);
    for (uint32_t word = 0; word < words_in(size); ++word) {
      FOR_CELLS(byte, place, 4 * word, word_size) {
        Cell *cell = cell_at(worker, &place, byte);
        if (changes || (cell->reader && !cell->is_written && taint_in(cell, op, &place, byte, word_size)))
          check_readers(worker, op, cell);
        note_store(worker, op, cell, data[words_in(size) + word][lane], changes, is_asynchronous);
      }
    }
  }
}

ROUTINE(tracked_store, uint32_t space, uint32_t size, uint32_t is_asynchronous) {
  if (worker->checker && !watch_store(worker, op, lanes, space, size)) return;
  ++worker->turn.side_effects;
  ++worker->tracking.stores;
  op->window.span = 0;  // a load's window may be read-only
  claim(worker, op, lanes, space, size, WRITES);
  if (worker->status == STATUS_CONFLICT) return;
  FOR_SIZE(size, store_tracked_lanes(worker, op, lanes, space, SIZE, is_asynchronous))
  op->window.span = 0;
}

void check_store(Worker *worker, Op *op, uint32_t lanes, uint32_t space, uint32_t size, bool is_asynchronous) {
  memset(worker->scratch.arguments + DATA_ROW + words_in(size), 0, words_in(size) * ROW);
  routine_tracked_store(worker, op, lanes, space, size, is_asynchronous);
}

// Atomics in any order leave one value only if all the writes since the last barrier are of one family.
static void note_update(Worker *worker, const Op *op, Cell *cell, uint8_t family) {
  if (!cell->writer || is_ordered(worker, cell->writer | SEVERAL_WARPS)) cell->family = family;
  else if (cell->family != family) cell->family = 0;
  bool races = !cell->family && !is_ordered(worker, cell->writer);
  if (!family || races) cell->taint = MAX(cell->taint, taint_from(CAUSE_ATOMIC, op));
  if (family && races) taint_site(worker, op->site, taint_from(CAUSE_RACE, op));
  check_readers(worker, op, cell);
  cell->writer = restamped(worker, cell->writer);
}

static void update_cells(Worker *worker, Op *op, uint32_t lanes, uint32_t space, uint32_t size, uint8_t family,
                         const Row operand_taints, Row old_taints) {
  Place place = {.region = worker->memory.regions};
  op->window.span = 0;  // a load's window may be read-only
  claim(worker, op, lanes, space, size, READS | WRITES);
  if (worker->status == STATUS_CONFLICT) return;
  FOR_BITS(lane, lanes) {
    const uint8_t *host = host_of(worker, op, space, size, lane, READS | WRITES);
    if (!host) return;
    find_place(worker, &place, space, lane, host);
    uint32_t old = least_taint(worker, op, &place, 0, size);
    FOR_CELLS(byte, place, 0, size) {
      Cell *cell = cell_at(worker, &place, byte);
      uint32_t held = taint_in(cell, op, &place, byte, size);
      old = MAX(old, held);
      cell->taint = MAX(old, operand_taints[lane]);
      note_update(worker, op, cell, family);
      if (space == SPACE_MBARRIER) cell->store = worker->tracking.stores;
    }
    if (old) note_hazard(worker, op->site, old);
    old_taints[lane] = old;
  }
}

ROUTINE(track_atomic, uint32_t space, uint32_t size, uint32_t family) {
  memset(worker->scratch.results, 0, ROW);
  update_cells(worker, op, lanes, space, size, family, worker->scratch.arguments[DATA_ROW], worker->scratch.results[0]);
}

void check_atomic(Worker *worker, Op *op, uint32_t lanes, uint32_t space, uint32_t size, uint8_t family) {
  static const Row clean;
  Row unused;
  update_cells(worker, op, lanes, space, size, family, clean, unused);
}
