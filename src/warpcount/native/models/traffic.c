// What an access costs the memory system, as Nsight Compute's source page counts it on an H100.
// docs/reference/memory.md has the rules in words.
#include "banks.h"

static void add_sectors(int64_t *counts, uint32_t sectors, uint32_t lanes, uint32_t size) {
  counts[TRAFFIC_SECTORS] += sectors;
  counts[TRAFFIC_IDEAL_SECTORS] += MIN(sectors, (count_bits(lanes) * size + 31) >> SECTOR_SHIFT);
}

static void add_wavefronts(int64_t *counts, uint32_t wavefronts, uint32_t lanes, uint32_t size) {
  counts[TRAFFIC_WAVEFRONTS] += wavefronts;
  counts[TRAFFIC_IDEAL_WAVEFRONTS] += MIN(wavefronts, (count_bits(lanes) * MAX(size, 4u) + 127) >> LINE_SHIFT);
}

static void cost_access(const TrafficRule *rule, const Access *access, uint32_t predicated_on, int64_t *counts) {
  uint32_t lanes = rule->counts_refused_lanes ? predicated_on : access->lanes & predicated_on;
  uint32_t in_global = access->space == SPACE_GLOBAL ? lanes : 0, in_shared = access->space == SPACE_SHARED ? lanes : 0;
  FOR_BITS(lane, access->space == SPACE_GENERIC ? lanes : 0) {
    uint32_t space = true_space(SPACE_GENERIC, access->addresses[lane]);
    in_global |= (uint32_t)(space == SPACE_GLOBAL) << lane;
    in_shared |= (uint32_t)is_shared(space) << lane;
  }
  add_sectors(counts, count_bits(distinct(access->addresses, in_global, SECTOR_SHIFT)), in_global, access->size);
  for (int pass = 0; in_shared && pass < rule->passes; ++pass)
    add_wavefronts(counts, wavefronts_of(access->addresses, in_shared, access->size, rule->sharing), in_shared,
                   access->size);
}

// In each wavefront a lane needs both its bank of the cache and its bank of shared memory.
static uint32_t wavefronts_from_l1(Addresses sources, Addresses targets, uint32_t lanes, uint32_t reading,
                                   uint32_t size) {
  uint32_t together = (1 << LINE_SHIFT) / size, total = 0;
  for (uint32_t first = 0; first < LANES; first += together) {
    for (uint32_t waiting = lanes & run_of(first, together); waiting; ++total) {
      uint32_t busy_sources = 0, busy_targets = 0;
      FOR_BITS(lane, waiting) {
        uint32_t source = (uint32_t)has_bit(reading, lane) << bank_of(sources[lane]),
                 target = 1u << bank_of(targets[lane]);
        if (busy_targets & target) continue;
        if (!(busy_sources & source)) waiting ^= 1u << lane;
        busy_sources |= source;
        busy_targets |= target;
      }
    }
  }
  return total;
}

// A wavefront takes sectors from one line to one row, all with the same swap of halves and of odd and even.
// Requests that repeat a source wait for the next round.
static uint32_t fills_of(Addresses sources, Addresses targets, uint32_t requests, uint64_t half_sector) {
  uint32_t total = 0;
  while (requests) {
    uint32_t served = distinct(sources, requests, half_sector ? 4 : SECTOR_SHIFT);
    for (requests ^= served; served; ++total) {
      uint32_t leader = lowest_bit(served);
      FOR_BITS(lane, served) {
        uint64_t source = sources[lane] ^ sources[leader], target = targets[lane] ^ targets[leader];
        if (!((source | target) >> LINE_SHIFT) && !((source ^ target) & 48) && !(source & half_sector))
          served ^= 1u << lane;
      }
    }
  }
  return total;
}

// The accesses are the loads of a copy, of which the widest has its whole source, and then its store.
static void cost_copy(const TrafficRule *rule, const Event *event, int64_t *counts) {
  const Access *store = &event->accesses[event->access_count - 1], *widest = event->accesses;
  uint32_t lanes = store->lanes & (rule->ignores_guard ? ALL_LANES : event->predicated_on), fetching = 0,
           size = store->size;
  for (const Access *load = event->accesses; load < store; ++load) {
    fetching |= load->lanes & lanes;
    if (load->size > widest->size) widest = load;
  }
  Addresses sources = widest->addresses, targets = store->addresses;
  if (rule->bypasses_l1) {
    uint32_t asking = distinct(targets, fetching, 4);
    Requests requests = requests_of(sources, targets, asking);
    add_sectors(counts, count_bits(requests.singles) + count_bits(requests.pairs), asking, size);
    uint64_t lows[LANES];  // the profiler compares only these words
    for (int lane = 0; lane < LANES; ++lane) lows[lane] = (uint32_t)sources[lane];
    requests = requests_of(lows, targets, asking);
    uint32_t fills = fills_of(lows, targets, requests.pairs, 0) + fills_of(lows, targets, requests.singles, 16);
    add_wavefronts(counts, fills, asking, size);
  } else {
    add_sectors(counts, count_bits(distinct(sources, fetching, SECTOR_SHIFT)), fetching, size);
  }
  if (!rule->bypasses_l1 || rule->is_partial || fetching != lanes)
    add_wavefronts(counts, wavefronts_from_l1(sources, targets, lanes, fetching, size), lanes, size);
}

// The context has a rule for each instruction.
OBSERVER(observe_traffic) {
  const TrafficRule *rule = (const TrafficRule *)context + event->site;
  if (event->kind == EVENT_KIND_INSTRUCTION) {  // four warps read their operands once between them, without conflicts
    uint32_t wavefronts = event->predicated_on && event->warp % 4 == 0 ? rule->operand_wavefronts : 0;
    counts[TRAFFIC_WAVEFRONTS] += wavefronts;
    counts[TRAFFIC_IDEAL_WAVEFRONTS] += wavefronts;
  } else if (rule->is_copy) {
    cost_copy(rule, event, counts);
  } else {
    for (uint32_t index = 0; index < event->access_count; ++index)
      cost_access(rule, &event->accesses[index], event->predicated_on, counts);
  }
  return true;
}
