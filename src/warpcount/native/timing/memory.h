// The way from an SM's L1 through the crossbar and the L2 to DRAM.
#pragma once
#include "state.h"

enum { LOCAL_LINES_SHIFT = 22 };
static const uint64_t FIRST_LOCAL_LINE = 1ull << 40, FIRST_TIDY_LINE = 1ull << 41;

// From 0 to 1, and always the same for a line.
INLINE double draw_for(uint64_t number, uint64_t purpose) { return (scrambled(number * 4 + purpose) >> 40) * 0x1p-24; }

// Latencies have a long tail, so the more lines a warp waits for, the longer it waits. The mean of this is 0.
INLINE double scatter(uint64_t number, uint64_t purpose, double spread) {
  return spread * (-logf(draw_for(number, purpose) + 0x1p-25) - 1);
}

// Finds the line, or else empties the least recently used of its set for it.
static CachedLine *line_in(Cache *cache, uint64_t number) {
  CachedLine *set = cache->lines + WAYS * ((scrambled(number) >> 32) * cache->sets >> 32), *found = set;
  for (CachedLine *way = set; way < set + WAYS; ++way) {
    if (way->number == number) {
      found = way;
      break;
    }
    if (way->used < found->used) found = way;
  }
  if (found->number != number) *found = (CachedLine){.number = number};
  found->used = ++cache->clock;
  return found;
}

// The simulated SMs have their share of what all SMs use. They may run ahead of it for as long as an access takes,
// since on a GPU one SM's burst meets another's pause.
INLINE double share_of_unit(Gpu *gpu, uint32_t unit, double *free, double arrival, double cost) {
  occupy(gpu, unit, free, arrival - gpu->machine->l2_latency, cost / gpu->given->share);
  return MAX(arrival, *free);
}

// What a miss takes beyond a hit. Neighbouring lines fare alike. Where reads and writes mix, DRAM keeps turning round,
// and its queues grow as random ones do.
static double dram_delay(const Gpu *gpu, uint64_t number, uint32_t sectors, double time) {
  const Machine *machine = gpu->machine;
  const double *flows = gpu->given->flows;
  double delay = -INFINITY, load = fmin(gpu->given->busy[UNIT_DRAM] / (time + machine->dram_latency), 0.8);
  FOR_BITS(half, halves_of(sectors)) delay = fmax(delay, scatter((number & ~3ull) + half, 1, machine->dram_spread));
  double mixture = fmin(2 * flows[FLOW_DRAM_WRITTEN] / (flows[FLOW_DRAM_READ] + flows[FLOW_DRAM_WRITTEN] + 1), 1);
  return machine->dram_latency - machine->l2_latency + delay + mixture * machine->dram_spread * load / (1 - load);
}

static void fetch_from_dram(Gpu *gpu, const Site *site, CachedLine *held, uint32_t missing, double time) {
  const Machine *machine = gpu->machine;
  uint32_t fetched = 3 * halves_of(missing), count = count_bits(fetched);
  held->sectors |= fetched;
  gpu->given->flows[FLOW_DRAM_READ] += count;
  share_of_unit(gpu, UNIT_L2, &gpu->l2_free, time, count * machine->l2_miss_sector);
  time = share_of_unit(gpu, UNIT_DRAM, &gpu->dram_free, time,
                       MAX(count * machine->dram_sector, site->request_share * machine->dram_request));
  held->filled = time + dram_delay(gpu, held->number, missing, time);
}

INLINE double cost_of_writing(const Gpu *gpu, const Site *site, uint32_t sectors) {
  double each = gpu->machine->dram_write_sector * site->write_weight;
  return sectors ? fmax(count_bits(sectors) * each, site->request_share * gpu->machine->dram_request) : 0;
}

// A sector is paid for when it is first written, and not when it leaves, which may be after the simulation's end.
static double write_back(Gpu *gpu, const Site *site, CachedLine *held, uint32_t sectors, double time) {
  uint32_t before = held->dirty;
  if ((held->dirty |= sectors) == before || draw_for(held->number, 2) >= gpu->given->write_back_share) return time;
  gpu->given->flows[FLOW_DRAM_WRITTEN] += count_bits(sectors & ~before) * site->write_weight;
  double cost = cost_of_writing(gpu, site, held->dirty) - cost_of_writing(gpu, site, before);
  return share_of_unit(gpu, UNIT_DRAM, &gpu->dram_free, time, cost);
}

// Only a share of the lines is simulated. The others have been brought to L2 by other SMs, which pay for them.
static double visit_l2(Gpu *gpu, const Site *site, Line line, uint32_t needed, bool writes, double time) {
  double *flows = gpu->given->flows;
  uint32_t missing = 0;
  double draw = draw_for(line.number, 0);
  if (draw >= site->miss_share && draw < site->awaited_share && !writes) {
    CachedLine *held = line_in(&gpu->awaited, line.number);
    if (needed & ~held->sectors) held->filled = time + dram_delay(gpu, line.number, needed, time);
    held->sectors |= 3 * halves_of(needed);
    time = MAX(time, held->filled);
  } else if (draw < site->miss_share) {
    CachedLine *held = line_in(&gpu->l2, line.number);
    if ((missing = needed & ~held->sectors)) fetch_from_dram(gpu, site, held, missing, time);
    if (needed && (!writes || line.passes)) time = MAX(time, held->filled);
    else if (missing) time = MAX(time, held->filled - gpu->machine->dram_latency);
    if (writes) held->sectors |= line.sectors, time = write_back(gpu, site, held, line.sectors, time);
  }
  flows[FLOW_L2_SECTORS] += count_bits(line.sectors);
  flows[FLOW_L2_HITS] += count_bits(line.sectors & ~missing);
  return time;
}

INLINE double l2_latency_of(const Gpu *gpu, Line line) {
  return gpu->machine->l2_latency + scatter(line.number, 3, gpu->machine->l2_spread);
}

// Gives the time at which the data is back.
static double read_line(Gpu *gpu, Sm *sm, const Site *site, Line line, double time) {
  const Machine *machine = gpu->machine;
  double sectors = count_bits(line.sectors);
  time = occupy(gpu, UNIT_LINK_IN, &sm->link_in_free, time,
                MAX(machine->link_in_request, sectors * machine->link_in_sector));
  time = share_of_unit(gpu, UNIT_L2, &gpu->l2_free, time,
                       (1 - site->merged_share) * MAX(machine->l2_read_request, sectors * machine->l2_read_sector));
  return visit_l2(gpu, site, line, line.sectors, false, time) + l2_latency_of(gpu, line);
}

// Gives the time at which the L2 has taken it.
static double write_line(Gpu *gpu, Sm *sm, const Site *site, Line line, double time) {
  const Machine *machine = gpu->machine;
  double sectors = count_bits(line.sectors);
  time = occupy(
      gpu, UNIT_LINK_OUT, &sm->link_out_free, time,
      MAX(line.partial_sectors && !line.passes ? machine->link_out_partial : 0, sectors * machine->link_out_sector));
  time = share_of_unit(
      gpu, UNIT_L2, &gpu->l2_free, time,
      MAX(line.passes ? machine->l2_atomic_request : machine->l2_write_request, sectors * machine->l2_write_sector));
  if (!line.passes) return visit_l2(gpu, site, line, site->leaves_gaps ? line.partial_sectors : 0, true, time);
  uint32_t queue = scrambled((line.number << LINE_SHIFT) / (uint64_t)machine->atomic_granule) >> 52;
  double cost = fmax(line.passes * machine->atomic_pass, machine->atomic_pass + (line.repeats - 1) * site->interval);
  time = MAX(time, gpu->atomics_free[queue]);
  gpu->atomics_free[queue] = time + cost * site->sharers;
  gpu->atomics_busy[queue] += cost * site->sharers;
  return visit_l2(gpu, site, line, line.sectors, true, time) + cost +
         machine->atomic_latency * (site->behaviour == BEHAVIOUR_ATOMIC);
}

typedef struct {
  double started, done;  // when it left its queue, and when its data is back or has been written
} Passage;

static double load_line(Gpu *gpu, Sm *sm, const Site *site, Line line, double *time) {
  CachedLine bypass = {0}, *held = site->bypasses_l1 ? &bypass : line_in(&sm->l1, line.number);
  gpu->given->flows[FLOW_L1_HITS] += count_bits(line.sectors & held->sectors);
  if ((line.sectors &= ~held->sectors)) {
    bool needs_room = !(site->bypasses_l1 && site->behaviour == BEHAVIOUR_COPY);
    if (needs_room) *time = MAX(*time, ring_oldest(&sm->misses));
    held->sectors |= line.sectors;
    held->filled = fmax(held->filled, read_line(gpu, sm, site, line, *time));
    if (needs_room) ring_push(&sm->misses, held->filled);
  }
  return held->filled;
}

// Stores go through to L2. The SM cannot run further ahead of that than the way there holds.
static double store_line(Gpu *gpu, Sm *sm, const Site *site, Line line, double *time) {
  if (!line.passes && !site->bypasses_l1) {
    CachedLine *held = line_in(&sm->l1, line.number);
    gpu->given->flows[FLOW_L1_HITS] += count_bits(line.sectors & held->sectors);
    held->sectors |= line.sectors & ~line.partial_sectors;
  }
  double taken = write_line(gpu, sm, site, line, *time);
  *time = MAX(*time, taken - gpu->machine->dram_latency);
  return taken + l2_latency_of(gpu, line);
}

// The tags lie in four banks.
static uint32_t tag_cycles(const uint64_t *lines, uint32_t count) {
  uint32_t in_bank[4] = {0}, most = 1;
  for (uint32_t at = 0; count > 1 && at < count; ++at) {
    uint64_t number = (Line){lines[at]}.number;
    uint32_t held = ++in_bank[__builtin_parityll(number & 0x5555555555555555) +
                              2 * __builtin_parityll(number & 0xAAAAAAAAAAAAAAAA)];
    most = MAX(most, held);
  }
  return most;
}

// A line of an access that is taken to be coalesced. Accesses that start at one address get the same, so reuse is kept.
INLINE Line tidy_line(Line first, uint32_t at) {
  uint64_t place = scrambled((uint64_t)first.number << 6 | first.repeats) >> 24;
  return (Line){.number = FIRST_TIDY_LINE + place + at, .sectors = ALL_SECTORS};
}

// A load, store, atomic or copy in global or local memory.
static Passage through_l1(Gpu *gpu, Sm *sm, const TimedWarp *warp, const Site *site, Issued entry,
                          const uint64_t *lines, double time) {
  const Machine *machine = gpu->machine;
  bool loads = site->behaviour == BEHAVIOUR_LOAD || site->behaviour == BEHAVIOUR_COPY;
  uint32_t count = site->is_coalesced ? entry.ideal_wavefronts : entry.lines;
  uint32_t wavefronts = site->is_coalesced || site->is_conflict_free ? entry.ideal_wavefronts : entry.wavefronts;
  Site own = *site;
  double issued = time;
  if (entry.is_local) own.miss_share = own.write_weight = own.request_share = 1;
  time = occupy(gpu, UNIT_L1_TAGS, &sm->tags_free, MAX(time, ring_oldest(&sm->requests)),
                machine->l1_tag * (site->is_coalesced ? 1 : tag_cycles(lines, count)));
  Passage passage = {time, 0};
  for (uint32_t at = 0; at < count; ++at) {
    Line line = {lines[site->is_coalesced ? 0 : at]};
    if (site->is_coalesced) line = tidy_line(line, at);
    if (entry.is_local) line.number += FIRST_LOCAL_LINE + ((uint64_t)warp->number << LOCAL_LINES_SHIFT);
    gpu->given->flows[FLOW_L1_SECTORS] += count_bits(line.sectors);
    double done = (loads ? load_line : store_line)(gpu, sm, &own, line, &time);
    passage.done = MAX(passage.done, done);
  }
  sm->tags_free = MAX(sm->tags_free, time);
  if (!loads) wavefronts = entry.ideal_wavefronts;
  double served = occupy(gpu, UNIT_L1_DATA, &sm->data_free, passage.started, wavefronts);
  ring_push(&sm->requests, served);
  if (issued < sm->shared_free) sm->shared_free += wavefronts;  // the two take turns
  passage.done = MAX(passage.done, MAX(sm->data_free, sm->tags_free) + machine->l1_latency - 1 +
                                       (machine->shared_wavefront_latency - 1) * (wavefronts - 1.0));
  return passage;
}

// The TMA unit goes past the L1, a line at a time.
static Passage copy_in_bulk(Gpu *gpu, Sm *sm, const Site *site, Issued entry, const uint64_t *lines, double time) {
  Passage passage = {MAX(time, sm->bulk_free), time + gpu->machine->bulk_latency};
  for (uint32_t at = 0; at < entry.lines; ++at) {
    Line line = {lines[at]};
    double done = site->behaviour == BEHAVIOUR_BULK_LOAD ? read_line(gpu, sm, site, line, passage.started)
                                                         : write_line(gpu, sm, site, line, passage.started);
    passage.done = MAX(passage.done, done + gpu->machine->bulk_latency);
  }
  occupy(gpu, UNIT_L1_DATA, &sm->data_free, time, entry.lines);
  sm->bulk_free = passage.started + entry.lines;
  return passage;
}
