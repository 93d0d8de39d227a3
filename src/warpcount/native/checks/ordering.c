// What puts one thread's accesses before another's: barriers, mbarriers, and fences with flags.
//
// Every shortcut here errs towards order, so it can hide a race but never invent one. Between warps, a warp counts as
// one thread. Flags whose addresses hash alike are one channel. A thread that has acquired from another cluster has
// acquired all that any cluster had released by then.
#include "checks.h"

INLINE void merge_clocks(const Watched *cluster, uint32_t *restrict into, const uint32_t *restrict from) {
  for (uint32_t index = 0, width = cluster->width; index < width; ++index) into[index] = MAX(into[index], from[index]);
}

static void release_into(const Actor *actor, uint32_t *clock) {
  actor->warp->clock[actor->agent] = tick(actor);
  merge_clocks(actor->cluster, clock, actor->warp->clock);
}

void join_lanes(const Actor *actor, uint32_t lanes) {
  uint32_t now = tick(actor), joined[LANES] = {0};
  if (lanes == divergence_of(actor->worker)->live) {
    actor->warp->clock[actor->agent] = now;
    return;
  }
  FOR_BITS(lane, lanes) {
    const uint32_t *clock = actor->warp->lane_clocks[lane];
    for (int other = 0; other < LANES; ++other) joined[other] = MAX(joined[other], clock[other]);
    joined[lane] = now;
  }
  FOR_BITS(lane, lanes) memcpy(actor->warp->lane_clocks[lane], joined, sizeof joined);
}

// Barriers.

INLINE uint32_t *barrier_clock(const Watched *cluster, uint32_t rank, uint32_t number) {
  return cluster->barriers + (rank * (BLOCK_BARRIERS + 1) + number) * cluster->width;
}

INLINE uint32_t *channel_clock(const Watched *cluster, uint32_t channel) {
  return cluster->channels + 2 * channel * cluster->width;
}

// Before the barrier counts the warp.
void watch_arrival(Worker *worker, uint32_t number, uint32_t threads) {
  Actor actor = actor_of(worker);
  const Barrier *barrier = &worker->turn.block->barriers[number];
  Party *first = &actor.cluster->blocks[worker->turn.block->rank].first_arrivals[number];
  Party own = party_of(&actor, actor.warp->barrier_site, lowest_bit(divergence_of(worker)->live));
  uint32_t all = LANES * worker->geometry.block_warps;
  if (!barrier->arrivals) *first = own;
  else if ((barrier->threads ?: all) != (threads ?: all))
    report_hazard(&actor, (Hazard){.kind = HAZARD_KIND_OTHER_COUNT, .parties = {*first, own}});
  else if (!number && !threads && first->site != own.site)
    report_hazard(&actor, (Hazard){.kind = HAZARD_KIND_OTHER_BARRIER, .parties = {*first, own}});
  release_into(&actor, barrier_clock(actor.cluster, worker->turn.block->rank, number));
}

void watch_exit(Worker *worker) {
  Actor actor = actor_of(worker);
  release_into(&actor, barrier_clock(actor.cluster, worker->turn.block->rank, BLOCK_BARRIERS));
}

static void report_exited_warps(const Actor *actor, const Party *arrival) {
  const Block *block = actor->worker->turn.block;
  uint32_t warps = actor->worker->geometry.block_warps;
  FOR_BITS(index, ~block->live_warps & (uint32_t)((1ull << warps) - 1)) {
    Party exited = *arrival;
    exited.warp = block->rank * warps + index, exited.lane = WHOLE_WARP;
    exited.site = actor->cluster->warps[exited.warp].last_store;
    if (exited.site != UINT32_MAX)
      report_hazard(actor, (Hazard){.kind = HAZARD_KIND_EXITED_WARP, .parties = {*arrival, exited}});
  }
}

void watch_opening(Worker *worker, uint32_t number) {
  Actor actor = actor_of(worker);
  const Block *block = worker->turn.block;
  const Barrier *barrier = &block->barriers[number];
  Watched *cluster = actor.cluster;
  uint32_t *clock = barrier_clock(cluster, block->rank, number), now = tick(&actor);
  if (!barrier->threads) {
    merge_clocks(cluster, clock, barrier_clock(cluster, block->rank, BLOCK_BARRIERS));
    report_exited_warps(&actor, &cluster->blocks[block->rank].first_arrivals[number]);
  }
  bool settles = !barrier->threads && barrier->waiting == block->live_warps && cluster->block_count == 1 &&
                 !actor.checker->has_async_copies;
  FOR_BITS(index, barrier->waiting) {
    WatchedWarp *warp = &cluster->warps[block->rank * worker->geometry.block_warps + index];
    merge_clocks(cluster, warp->clock, clock);
    if (settles) warp->settled = now;
  }
  memset(clock, 0, cluster->width * sizeof *clock);
}

// The cluster's barrier has the channel after the last.
void watch_cluster_arrival(Worker *worker) {
  Actor actor = actor_of(worker);
  release_into(&actor, channel_clock(actor.cluster, NEAR_CHANNELS));
}

void watch_cluster_opening(Worker *worker) {
  const Watched *cluster = actor_of(worker).cluster;
  uint32_t *arrived = channel_clock(cluster, NEAR_CHANNELS);
  for (uint32_t rank = 0; rank < cluster->block_count; ++rank)
    merge_clocks(cluster, arrived, barrier_clock(cluster, rank, BLOCK_BARRIERS));
  merge_clocks(cluster, arrived + cluster->width, arrived);
}

void watch_cluster_passage(Worker *worker, const Block *block, const Warp *warp) {
  const Watched *cluster = actor_of(worker).cluster;
  uint32_t *clock = cluster->warps[block->rank * worker->geometry.block_warps + warp->number].clock;
  merge_clocks(cluster, clock, channel_clock(cluster, NEAR_CHANNELS) + cluster->width);
}

// Fences and flags. A flag releases those accesses before it that a fence has followed, whichever thread's it was.

void pass_fence(const Actor *actor, bool is_for_device) {
  Watched *cluster = actor->cluster;
  uint32_t now = tick(actor);
  merge_clocks(cluster, cluster->fenced, actor->warp->clock);
  cluster->fenced[actor->agent] = now, cluster->has_released = true;
  if (!is_for_device) return;
  merge_clocks(cluster, cluster->fenced_device, actor->warp->clock);
  cluster->fenced_device[actor->agent] = now, cluster->has_fenced_device = true;
}

// Gives whether that adds anything.
static bool release_fenced(const Actor *actor, uint32_t *into, const uint32_t *fenced) {
  uint32_t grows = fenced[actor->agent] > into[actor->agent];
  into[actor->agent] = MAX(into[actor->agent], fenced[actor->agent]);
  for (uint32_t index = 0; index < actor->cluster->width - 1; ++index) {
    uint32_t time = MIN(actor->warp->clock[index], fenced[index]);
    grows |= time > into[index];
    into[index] = MAX(into[index], time);
  }
  return grows;
}

// The last few releases are kept. The one before them is taken to have been made when the cluster's first was.
static void record_release(const Actor *actor) {
  History *history = history_of(actor, actor->cluster->serial);
  size_t width = actor->cluster->width, bytes = width * sizeof(uint32_t);
  if (!history->releases && !(history->releases = zeros_or_halt(actor->worker, (KEPT_RELEASES + 1) * bytes))) return;
  uint32_t *oldest = history->releases, *latest = oldest + history->release_count * width;
  if (history->release_count) memcpy(latest, latest - width, bytes);
  if (!release_fenced(actor, latest + 1, actor->cluster->fenced_device)) return;
  latest[0] = tick(actor);
  if (history->release_count < KEPT_RELEASES) ++history->release_count;
  else memmove(oldest + 1, oldest + 1 + width, KEPT_RELEASES * bytes - sizeof *oldest);
}

bool precedes_from_afar(const Actor *actor, Stamp stamp, uint32_t serial) {
  const History *history = history_of(actor, serial);
  uint32_t width = actor->cluster->width, horizon = actor->warp->clock[width - 1];
  uint32_t agent = agent_of(stamp) + (lane_of(stamp) == ASYNC_COPY) * actor->cluster->agents;
  for (uint32_t index = history->release_count; index--;) {
    const uint32_t *release = history->releases + index * width;
    if (release[0] <= horizon) return time_of(stamp) < release[1 + agent];
  }
  return false;
}

// Neighbouring flags never share one. In shared memory the address has its block's rank.
INLINE uint32_t channel_at(uint32_t space, uint64_t address) {
  return (address / 4 + (space == SPACE_GLOBAL ? NEAR_CHANNELS / 2 : (address >> RANK_SHIFT) * 67)) % NEAR_CHANNELS;
}

INLINE uint32_t far_channel_at(uint64_t address) { return (hashed(address / 4) >> 32) % FAR_CHANNELS; }

// A read needs no fence before a flag, since its value has arrived. A look-back that works in place relies on that.
void signal_at(const Actor *actor, uint64_t address) {
  History *history = history_of(actor, actor->cluster->serial);
  actor->shadow->signals[far_channel_at(address)] = history->last_signal = tick(actor);
  history->first_signal = history->first_signal ?: history->last_signal;
}

bool is_read_signalled(const Actor *actor, Stamp stamp, uint32_t serial) {
  const History *history = history_of(actor, serial);
  return serial != actor->cluster->serial && time_of(stamp) < history->last_signal &&
         history->first_signal <= actor->cluster->last_heard;
}

// An mbarrier, and the grid's barrier, pass on what they have gathered only as a phase ends.
void release_at(const Actor *actor, const CheckRule *rule, uint32_t space, uint64_t address, bool ends_phase) {
  Watched *cluster = actor->cluster;
  uint32_t *channel = channel_clock(cluster, channel_at(space, address)), last = cluster->width - 1;
  if (rule->arrives) {
    cluster->has_released = true;
    release_into(actor, channel);
    if (rule->completes_copies) channel[cluster->agents + actor->agent] = actor->shadow->now;
    if (ends_phase) merge_clocks(cluster, channel + cluster->width, channel);
    return;
  }
  if (!cluster->has_released) return;
  release_fenced(actor, channel, cluster->fenced);
  channel[last] = MAX(channel[last], actor->warp->clock[last]);
  if (space != SPACE_GLOBAL || !cluster->has_fenced_device) return;
  record_release(actor);
  if (ends_phase || address != actor->checker->grid_barrier)
    actor->shadow->far_channels[far_channel_at(address)] = actor->shadow->now;
}

void acquire_at(const Actor *actor, uint32_t space, uint64_t address, bool is_mbarrier) {
  const Watched *cluster = actor->cluster;
  uint32_t *clock = actor->warp->clock, last = cluster->width - 1;
  if (cluster->has_released)
    merge_clocks(cluster, clock, channel_clock(cluster, channel_at(space, address)) + is_mbarrier * cluster->width);
  if (space != SPACE_GLOBAL) return;
  clock[last] = MAX(clock[last], actor->shadow->far_channels[far_channel_at(address)]);
  actor->cluster->last_heard = MAX(cluster->last_heard, actor->shadow->signals[far_channel_at(address)]);
}
