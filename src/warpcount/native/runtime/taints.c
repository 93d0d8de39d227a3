// Taints that reach a branch, and those that lie on a whole buffer or space.
#include "memory.h"

static void raise_taint(uint32_t *taint, uint32_t to) { *taint = MAX(*taint, to); }

// Later blocks see it, and earlier ones do not.
static void raise_global_taint(Worker *worker, uint32_t *taint, uint32_t to) {
  if (worker->speculation.sites) halt(worker, STATUS_CONFLICT, worker->code.ops, 0);
  raise_taint(taint, to);
}

static void taint_all_of(Worker *worker, uint32_t space, uint32_t taint) {
  Block *block = worker->turn.block;
  if (is_wide(space)) raise_global_taint(worker, &worker->tracking.global_taint, taint);
  if (space == SPACE_SHARED) raise_taint(&block->shared.taint, taint);
  if (space == SPACE_CLUSTER || space == SPACE_MBARRIER || space == SPACE_GENERIC)
    FOR_BITS(rank, worker->cluster.live_blocks) raise_taint(&worker->cluster.blocks[rank].shared.taint, taint);
  if (space == SPACE_LOCAL || space == SPACE_GENERIC) raise_taint(&block->local.taint, taint);
  if (space == SPACE_VOTES) raise_taint(&block->vote_taint, taint);
  if (space == SPACE_TENSOR) taint_tensor_memory(worker, taint);
}

ROUTINE(space_taint, uint32_t space) {
  const Block *block = worker->turn.block;
  uint32_t taint = space == SPACE_VOTES ? block->vote_taint : block->shared.taint;
  give_all(worker, 0, space == SPACE_TENSOR ? block->tensor_memory->taint : taint);
}

ROUTINE(taint_buffer, uint32_t space) {
  ++worker->turn.side_effects;
  FOR_BITS(lane, lanes) {
    uint64_t address = address_in(worker, lane, space);
    uint32_t taint = worker->scratch.arguments[DATA_ROW][lane], found = true_space(space, address);
    Region *region = region_of(worker, found, address);
    if (found == SPACE_CLUSTER) taint_all_of(worker, found, taint);
    else if (found != SPACE_GLOBAL) raise_taint(&region->taint, taint);
    else if (address - region->start < region->span) raise_global_taint(worker, &region->taint, taint);
    else taint_all_of(worker, space, taint);
  }
}

ROUTINE(taint_space, uint32_t space) {
  ++worker->turn.side_effects;
  FOR_BITS(lane, lanes) taint_all_of(worker, space, worker->scratch.arguments[0][lane]);
}

ROUTINE(tainted_branch) {
  FOR_BITS(lane, lanes) {
    uint32_t taint = worker->scratch.arguments[0][lane];
    report_doubt(worker, taint, op);
    if (taint >= NO_VALUE && halt(worker, STATUS_UNDECIDED, op, 1u << lane)) worker->stop.taint = taint;
  }
}
