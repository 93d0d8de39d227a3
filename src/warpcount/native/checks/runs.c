// The quick way through plain loads and stores: lanes with consecutive addresses are stamped together, unless there is
// anything to look into. cells.c takes the lanes that are left.
#include "checks.h"

// The cells of some consecutive lanes.
typedef struct {
  Page *page;  // null in shared memory
  Stamp **planes;
  uint32_t first, count;
  uint32_t lane_shift;  // from a cell's number in the run to its lane's
  uint32_t settled;     // the time before which all accesses are over
  Stamp own;            // the first lane's
} CellRun;

INLINE Stamp own_stamp(const CellRun *run, uint32_t cell) {
  return run->own + ((cell >> run->lane_shift) << LANE_SHIFT);
}

// Whether each of a plane's accesses is over for the whole block, or was the same thread's.
INLINE bool is_settled(const Actor *actor, const CellRun *run, int plane) {
  const Stamp *stamps = run->planes[plane];
  uint32_t is_open = 0, stint_start = actor->shadow->stint_start;
  for (size_t cell = 0; stamps && cell < run->count; ++cell) {
    Stamp stamp = stamps[run->first + cell];
    uint32_t is_other = (uint32_t)(stamp ^ own_stamp(run, cell)) >> LANE_SHIFT != 0 || time_of(stamp) < stint_start;
    is_open |= (time_of(stamp) >= run->settled) & is_other;
  }
  return !is_open;
}

// The slower test, for shared memory that a barrier has not settled as a whole.
INLINE bool is_ordered_by_clock(const Actor *actor, const CellRun *run, int plane) {
  const uint32_t *clock = actor->warp->clock, agents = actor->cluster->agents;
  for (uint32_t cell = 0; cell < run->count; ++cell) {
    Stamp stamp = run->planes[plane][run->first + cell];
    if (time_of(stamp) >= run->settled &&
        time_of(stamp) >= clock[agent_of(stamp) + (lane_of(stamp) == ASYNC_COPY) * agents])
      return false;
  }
  return true;
}

INLINE bool is_over(const Actor *actor, const CellRun *run, int plane) {
  return is_settled(actor, run, plane) || (!run->page && is_ordered_by_clock(actor, run, plane));
}

INLINE bool is_written(const Actor *actor, const CellRun *run) {
  if (run->page && !run->page->is_blank) return true;
  if (!run->planes[WRITER]) return false;
  uint32_t earliest = UINT32_MAX;
  for (size_t cell = 0; cell < run->count; ++cell)
    earliest = MIN(earliest, time_of(run->planes[WRITER][run->first + cell]));
  return earliest >= (run->page ? 1 : actor->cluster->start);
}

INLINE bool stamp_cells(const Actor *actor, const CellRun *run, int plane, uint32_t cell_shift) {
  if (run->page && !plane_in(actor->worker, run->page, plane, cell_shift)) return false;
  Stamp *stamps = run->planes[plane] + run->first;
  for (size_t cell = 0; cell < run->count; ++cell) stamps[cell] = own_stamp(run, cell);
  return true;
}

// In shared memory, a read of this warp's gives way to any that another may still be making.
INLINE void keep_rivals(const Actor *actor, const CellRun *run) {
  const Stamp *readers = run->planes[READER] + run->first;
  Stamp *rivals = run->planes[RIVAL] + run->first;
  const uint32_t *clock = actor->warp->clock;
  for (uint32_t cell = 0; cell < run->count; ++cell) {
    Stamp last = readers[cell];
    bool is_open = time_of(last) >= MAX(run->settled, lane_of(last) == ASYNC_COPY ? 0 : clock[agent_of(last)]);
    bool is_weaker = agent_of(last) == actor->agent && agent_of(rivals[cell]) != actor->agent &&
                     time_of(rivals[cell]) >= MAX(run->settled, clock[agent_of(rivals[cell])]);
    if (is_open && !is_weaker && lane_of(last ^ own_stamp(run, cell)) | agent_of(last ^ run->own)) rivals[cell] = last;
  }
}

INLINE bool read_run(const Actor *actor, const CheckRule *rule, const CellRun *run, uint32_t cell_shift) {
  if (!is_written(actor, run) || !is_over(actor, run, WRITER)) return false;
  if (rule->ends_unseen) return true;
  if (!is_settled(actor, run, READER)) {
    if (run->page) return false;
    keep_rivals(actor, run);
  }
  return stamp_cells(actor, run, READER, cell_shift);
}

INLINE bool write_run(const Actor *actor, const CellRun *run, uint32_t cell_shift) {
  return is_over(actor, run, WRITER) && is_over(actor, run, READER) && is_over(actor, run, RIVAL) &&
         stamp_cells(actor, run, WRITER, cell_shift);
}

// False if the bytes do not lie in one page, or in the block's own shared memory.
INLINE bool find_cells(const Actor *actor, uint32_t space, uint64_t address, uint32_t bytes, uint32_t cell_shift,
                       CellRun *run) {
  const Block *block = actor->worker->turn.block;
  uint64_t offset = offset_in(block, address), span = block->shared.span;
  run->planes = actor->cluster->blocks[block->rank].planes, run->settled = actor->warp->settled;
  if (space == SPACE_GLOBAL) {
    if (!(run->page = page_at(actor, address))) return false;
    offset = address - run->page->start, span = run->page->span;
    run->planes = run->page->planes, run->settled = 1;
  }
  run->first = offset >> cell_shift, run->count = bytes >> cell_shift;
  return offset + bytes <= span && !(offset & ((1u << cell_shift) - 1));
}

// Gives the lanes that are left. `space` is global or shared.
INLINE uint32_t stamp_runs_in(const Actor *actor, const CheckRule *rule, uint32_t lanes, uint32_t space, uint32_t size,
                              bool writes) {
  uint32_t cell_shift = space == SPACE_GLOBAL ? actor->checker->global_shift : actor->checker->shared_shift;
  if (size >> cell_shift == 0) return lanes;
  uint32_t following = following_lanes(actor->worker, size) & lanes & lanes << 1, left = 0;
  uint32_t repeating = writes ? 0 : following_lanes(actor->worker, 0) & lanes & lanes << 1;
  // Two lanes stand for all of a broadcast's.
  uint32_t skipped = repeating & repeating << 1 & ~(following >> 1);
  FOR_BITS(lane, lanes & ~following & ~skipped) {
    uint32_t length = 1 + lowest_bit(~((uint64_t)following >> (lane + 1))), members = ALL_LANES >> (LANES - length)
                                                                                                       << lane;
    uint64_t address = address_in(actor->worker, lane, space);
    CellRun run = {.lane_shift = rule->is_collective ? 31 : lowest_bit(size) - cell_shift};
    run.own = stamp_of(actor, rule, rule->is_collective ? WHOLE_WARP : lane);
    bool is_done = find_cells(actor, space, address, length * size, cell_shift, &run) &&
                   (writes ? write_run(actor, &run, cell_shift) : read_run(actor, rule, &run, cell_shift));
    if (!is_done) left |= members;
    else if (writes && run.page)
      note_global_writes(actor, run.page, address, members, size, actor->worker->scratch.arguments + DATA_ROW);
  }
  return left ? left | skipped : 0;
}

uint32_t stamp_runs(const Actor *actor, const CheckRule *rule, uint32_t lanes, uint32_t space, uint32_t size,
                    bool writes) {
  if (rule->scope || rule->polls || rule->is_async_copy || rule->writes_back) return lanes;
  if (space == SPACE_SHARED) return stamp_runs_in(actor, rule, lanes, SPACE_SHARED, size, writes);
  return space == SPACE_GLOBAL ? stamp_runs_in(actor, rule, lanes, SPACE_GLOBAL, size, writes) : lanes;
}
