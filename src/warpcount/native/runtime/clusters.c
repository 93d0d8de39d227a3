// The barrier between all the warps of a cluster. A warp arrives and waits in two steps, and may work in between.
#include "runtime.h"

static void pass_cluster_barrier(Worker *worker, const Block *block, Warp *warp) {
  const Cluster *cluster = &worker->cluster;
  warp->cluster_phases = cluster->phases;
  if (worker->checker) watch_cluster_passage(worker, block, warp);
  for (uint32_t other = 0; keeps_clocks(worker) && other < worker->geometry.block_warps; ++other)
    warp->seen[other] = MAX(warp->seen[other], cluster->released[cluster->phases % 2][block->rank][other]);
}

// A warp that has exited, or has touched nothing since it arrived, is as good as one that arrives now.
static void note_releases(Worker *worker) {
  Cluster *cluster = &worker->cluster;
  uint64_t now = ++worker->tracking.epoch, least = now;
  for (uint32_t rank = 0; rank < cluster->block_count; ++rank) {
    const Block *block = &cluster->blocks[rank];
    for (uint32_t index = 0; index < worker->geometry.block_warps; ++index) {
      const Warp *warp = &block->warps[index];
      uint64_t epoch = has_bit(block->arrived_warps, index) && warp->has_accessed ? warp->arrival_epoch : now;
      cluster->released[cluster->phases % 2][rank][index] = epoch;
      least = MIN(least, epoch);
    }
  }
  cluster->all_released[cluster->phases % 2] = least;
}

void open_cluster_barrier_if_complete(Worker *worker) {
  Cluster *cluster = &worker->cluster;
  Block *end = cluster->blocks + cluster->block_count;
  uint32_t arrived = 0;
  for (const Block *block = cluster->blocks; block < end; ++block) {
    if (block->live_warps & ~block->arrived_warps) return;
    arrived |= block->arrived_warps;
  }
  if (!arrived) return;
  ++cluster->phases;
  if (worker->checker) watch_cluster_opening(worker);
  note_releases(worker);
  for (Block *block = cluster->blocks; block < end; ++block) {
    FOR_BITS(index, block->cluster_waiting) pass_cluster_barrier(worker, block, &block->warps[index]);
    block->waiting_warps &= ~block->cluster_waiting;
    block->arrived_warps = block->cluster_waiting = 0;
  }
}

void arrive_in_cluster(Worker *worker) {
  Warp *warp = worker->turn.warp;
  warp->arrival_epoch = ++worker->tracking.epoch;
  warp->has_accessed = false;
  if (worker->checker) watch_cluster_arrival(worker);
  warp->copies.published = warp->copies.awaited;
  worker->turn.block->arrived_warps |= 1u << warp->number;
  ++worker->turn.side_effects;
  open_cluster_barrier_if_complete(worker);
}

void wait_in_cluster(Worker *worker) {
  Block *block = worker->turn.block;
  Warp *warp = worker->turn.warp;
  ++worker->turn.side_effects;
  if (warp->cluster_phases != worker->cluster.phases && !has_bit(block->arrived_warps, warp->number)) {
    pass_cluster_barrier(worker, block, warp);
    return;
  }
  block->cluster_waiting |= 1u << warp->number;
  block->waiting_warps |= 1u << warp->number;
}
