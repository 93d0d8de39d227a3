// The barriers between the warps of a block, and the vector clocks by which they order accesses.
#include "runtime.h"

// Whoever waits at the barrier comes after all that this warp has done or seen.
static void release(Worker *worker, Warp *warp, Barrier *barrier) {
  warp->seen[warp->number] = ++worker->tracking.epoch;
  warp->copies.published = warp->copies.awaited;
  for (uint32_t other = 0; other < worker->geometry.block_warps; ++other)
    barrier->seen[other] = MAX(barrier->seen[other], warp->seen[other]);
}

static void acquire(Worker *worker, Warp *warp, const Barrier *barrier) {
  uint32_t idle = barrier->waiting | (barrier->threads ? 0 : ~worker->turn.block->live_warps);
  for (uint32_t other = 0; other < worker->geometry.block_warps; ++other) {
    uint64_t seen = has_bit(idle, other) ? worker->tracking.epoch + 1 : barrier->seen[other];
    warp->seen[other] = MAX(warp->seen[other], seen);
  }
}

static uint32_t vote_result(const Barrier *barrier) {
  if (barrier->reduction == REDUCTION_POPC) return barrier->true_votes;
  return barrier->reduction == REDUCTION_AND ? !barrier->false_votes : barrier->true_votes != 0;
}

static __attribute__((noinline)) void open_barrier(Worker *worker, uint32_t number) {
  Block *block = worker->turn.block;
  Barrier *barrier = &block->barriers[number];
  if (worker->checker) watch_opening(worker, number);
  uint32_t result = vote_result(barrier);
  FOR_BITS(index, barrier->waiting) {
    block->warps[index].vote_result = result;
    if (keeps_clocks(worker)) acquire(worker, &block->warps[index], barrier);
  }
  block->waiting_warps &= ~barrier->waiting;
  ++worker->tracking.epoch;
  memset(barrier, 0, offsetof(Barrier, seen));
  if (keeps_clocks(worker)) memset(barrier->seen, 0, sizeof barrier->seen);
}

void open_barrier_if_complete(Worker *worker, uint32_t number) {
  const Block *block = worker->turn.block;
  const Barrier *barrier = &block->barriers[number];
  uint32_t expected = barrier->threads ? barrier->threads : LANES * count_bits(block->live_warps);
  if (barrier->arrivals && LANES * barrier->arrivals >= expected) open_barrier(worker, number);
}

void arrive_at_barrier(Worker *worker, uint32_t number, uint32_t threads, bool waits) {
  Warp *warp = worker->turn.warp;
  Barrier *barrier = &worker->turn.block->barriers[number];
  if (worker->checker) watch_arrival(worker, number, threads);
  ++barrier->arrivals;
  barrier->threads = threads;
  if (keeps_clocks(worker)) release(worker, warp, barrier);
  if (waits) {
    barrier->waiting |= 1u << warp->number;
    worker->turn.block->waiting_warps |= 1u << warp->number;
  }
  open_barrier_if_complete(worker, number);
}
