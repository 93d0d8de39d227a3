// Runs one cluster at a time, its blocks and their warps round-robin, and returns to Python now and then for
// progress and Ctrl-C.
#include "divergence.h"

// The instructions that a warp runs before the next one's turn.
enum { QUANTUM = 20000 };

INLINE void fill_row(Warp *warp, uint32_t offset, uint32_t value) {
  uint32_t *row = row_at(warp->registers, offset);
  for (int lane = 0; lane < LANES; ++lane) row[lane] = value;
}

INLINE void fill_special(const Worker *worker, Warp *warp, int special, uint32_t value) {
  if (worker->code.special_rows[special] >= 0) fill_row(warp, worker->code.special_rows[special] * ROW, value);
}

// Hides the size from the compiler, whose own code for it takes three times as long as the C library's.
INLINE void clear(void *bytes, size_t size) {
  __asm__("" : "+r"(size));
  memset(bytes, 0, size);
}

static void start_warp(Worker *worker, const Block *block, Warp *warp) {
  const Code *code = &worker->code;
  memset(warp->registers, 0, code->register_rows * ROW);
  for (int64_t row = 0; worker->policy.tracks_taints && row < code->register_rows; ++row)
    fill_row(warp, TAINT_OFFSET + row * ROW, code->initial_taints[row]);
  if (keeps_clocks(worker)) memset(warp->seen, 0, sizeof warp->seen);
  warp->copies.awaited = warp->copies.published = warp->copies.groups = 0;
  for (int axis = 0; axis < 3; ++axis) {
    int64_t row = code->special_rows[SPECIAL_TID_X + axis];
    if (row >= 0)
      memcpy(warp->registers + row * ROW, worker->geometry.thread_ids + (3 * warp->number + axis) * LANES, ROW);
    fill_special(worker, warp, SPECIAL_CTAID_X + axis, block->index[axis]);
  }
  fill_special(worker, warp, SPECIAL_WARP, warp->number);
  fill_special(worker, warp, SPECIAL_RANK, block->rank);
  uint32_t threads = MIN(worker->geometry.block_threads - LANES * warp->number, (uint32_t)LANES);
  clear(&warp->divergence, sizeof warp->divergence);
  warp->divergence.live = ALL_LANES >> (LANES - threads);
  warp->vote_result = warp->phase_waits = warp->pieces_copied = warp->cluster_phases = 0;
  warp->trying = warp->retrying = warp->failed_tries = 0;
  proceed(&warp->divergence, code->ops, warp->divergence.live);
}

static void start_block(Worker *worker, Block *block) {
  uint32_t warps = worker->geometry.block_warps;
  block->live_warps = (uint32_t)((1ull << warps) - 1);
  block->waiting_warps = block->arrived_warps = block->cluster_waiting = block->next_warp = block->executed = 0;
  block->shared.taint = block->local.taint = block->vote_taint = block->copies_awaited = block->stalled_warps = 0;
  block->first_epoch = worker->tracking.epoch;
  for (Barrier *barrier = block->barriers; barrier < block->barriers + BLOCK_BARRIERS; ++barrier)
    if (barrier->arrivals || barrier->true_votes || barrier->false_votes) *barrier = (Barrier){0};
  // What nothing wrote must not depend on which block this worker ran before.
  if (worker->policy.reads_shared) memset(block->shared.host, 0, block->shared.span);
  if (worker->policy.reads_local) memset(block->local.host, 0, block->local.span * LANES * warps);
  if (block->tensor_memory) start_tensor_memory(block);
  for (uint32_t index = 0; index < warps; ++index) start_warp(worker, block, &block->warps[index]);
}

static void start_cluster(Worker *worker) {
  Cluster *cluster = &worker->cluster;
  Work *work = &worker->work;
  const Geometry *geometry = &worker->geometry;
  ++worker->tracking.epoch;
  for (uint32_t rank = 0; rank < cluster->block_count; ++rank) {
    int64_t number = work->next, within = rank;
    for (int axis = 0; axis < 3; ++axis) {
      int64_t size = geometry->cluster_size[axis];
      cluster->blocks[rank].index[axis] = (work->origin[axis] + number % work->extent[axis]) * size + within % size;
      number /= work->extent[axis];
      within /= size;
    }
    Block *block = &cluster->blocks[rank];
    block->number = 0;
    for (int axis = 3; axis--;)
      block->number = block->number * geometry->clusters[axis] * geometry->cluster_size[axis] + block->index[axis];
    start_block(worker, block);
  }
  cluster->live_blocks = (1u << cluster->block_count) - 1;
  cluster->next_block = cluster->phases = cluster->has_stalled_warps = 0;
  ++work->next;
  if (worker->checker) watch_cluster(worker);
  ++worker->turn.side_effects;
}

static void run_warp(Worker *worker, Block *block, Warp *warp) {
  Divergence *lanes = &warp->divergence;
  while (lanes->live && worker->turn.quantum > 0 && !worker->status && !has_bit(block->waiting_warps, warp->number)) {
    uint32_t active = lanes->running.lanes, outgoing = active | lanes->replaying;
    worker->turn.progresses |= active & ~warp->trying && !warp->phase_waits;
    lanes->running.lanes = 0;
    lanes->running.op->handler(lanes->running.op, warp->registers, active, active, worker);
    bool must_select = !lanes->running.lanes || lanes->running.replay;
    if (must_select && lanes->live && !worker->status && !select_split(worker, lanes, outgoing))
      halt(worker, STATUS_DEADLOCK, lanes->splits[0].op, lanes->splits[0].lanes);
  }
}

static void retire_warp(Worker *worker, Block *block, const Warp *warp) {
  if (worker->stream.follows_warps) emit_scheduling(worker, EVENT_KIND_WARP_END, worker->code.ops, 0);
  if (worker->checker) watch_exit(worker);
  block->live_warps &= ~(1u << warp->number);
  ++worker->turn.side_effects;
  for (int number = 0; block->waiting_warps && number < BLOCK_BARRIERS; ++number)
    open_barrier_if_complete(worker, number);
  if (worker->cluster.block_count > 1 || block->arrived_warps) open_cluster_barrier_if_complete(worker);
}

INLINE uint32_t next_warp(const Worker *worker, const Block *block, uint32_t runnable) {
  if (!worker->policy.is_backwards) return next_in_turn(runnable, block->next_warp);
  uint32_t earlier = block->next_warp ? runnable & ((1u << (block->next_warp - 1)) - 1) : 0;
  return LANES - 1 - __builtin_clz(earlier ?: runnable);
}

static void give_warp_a_turn(Worker *worker, Block *block) {
  Turn *turn = &worker->turn;
  uint32_t runnable = block->live_warps & ~block->waiting_warps;
  Warp *warp = turn->warp =
      &block->warps[runnable ? next_warp(worker, block, runnable) : lowest_bit(block->live_warps)];
  const Split *running = &warp->divergence.running;
  if (!runnable) {
    halt(worker, STATUS_DEADLOCK, running->op - 1, running->lanes);
    return;
  }
  turn->progresses = false;
  turn->stalled_at = NULL;
  turn->quantum = turn->granted = worker->policy.quantum ?: QUANTUM;
  run_warp(worker, block, warp);
  int64_t used = turn->granted - turn->quantum;
  block->executed += used;
  worker->work.executed += used;
  worker->work.allowance -= used + 1;
  // A warp that no other can see keeps the turn until it ends.
  block->next_warp = warp->number + worker->policy.warps_interact;
  turn->side_effects += worker->policy.warps_interact;
  if (!warp->divergence.live) retire_warp(worker, block, warp);
  else if (block->executed > worker->policy.budget) halt(worker, STATUS_BUDGET, running->op, running->lanes);
  note_progress_or_stall(worker);
}

INLINE uint32_t next_block(const Cluster *cluster) {
  if (cluster->block_count == 1) return 0;
  uint32_t runnable = 0;
  FOR_BITS(rank, cluster->live_blocks)
    runnable |= (uint32_t)(cluster->blocks[rank].live_warps != cluster->blocks[rank].waiting_warps) << rank;
  return next_in_turn(runnable ? runnable : cluster->live_blocks, cluster->next_block);
}

static void give_block_a_turn(Worker *worker) {
  Cluster *cluster = &worker->cluster;
  uint32_t rank = next_block(cluster);
  Block *block = &cluster->blocks[rank];
  if (block != worker->turn.block) {  // a window may lie in the other block's shared memory
    for (int64_t index = 0; index < worker->code.op_count; ++index) worker->code.ops[index].window.span = 0;
    worker->turn.block = block;
    ++worker->turn.side_effects;
  }
  give_warp_a_turn(worker, block);
  // A change of block costs the windows, so each of its warps has a turn first.
  bool is_last = !((uint64_t)(block->live_warps & ~block->waiting_warps) >> block->next_warp);
  cluster->next_block = rank + (worker->policy.warps_interact && is_last);
  if (block->live_warps) return;
  cluster->live_blocks &= ~(1u << rank);
  if (block->tensor_memory) check_tensor_memory_is_free(worker, block);
  if (!cluster->live_blocks && worker->speculation.sites) note_end_of_cluster(worker);
}

// Returns when the work is done, the allowance is used up, or something needs Python.
EXPORT void run_clusters(Worker *worker) {
  fenv_t callers = use_default_arithmetic();
  for (worker->status = STATUS_RUNNING; !worker->status;) {
    worker->tracking.is_checking = worker->work.executed < worker->tracking.checked_until;
    if (worker->work.allowance <= 0) worker->status = STATUS_PAUSED;
    else if (worker->cluster.live_blocks) give_block_a_turn(worker);
    else if (worker->work.next < worker->work.end || (worker->work.queue && take_clusters(worker)))
      start_cluster(worker);
    else break;
  }
  fesetenv(&callers);
}
