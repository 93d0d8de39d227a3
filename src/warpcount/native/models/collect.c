// Keeps what the timing model needs of the chosen blocks' events: each warp's instructions, the lines that they touch,
// and which waits rest on which arrivals.
#include <stdlib.h>

#include "banks.h"

enum { MOST_MBARRIERS = 256, LOCAL_OFFSET_BITS = 24, MOMENT = 128 };

// Room for one more. Capacities are the powers of two from 8 up.
static void *with_room(void *items, uint32_t count, size_t size) {
  return count && (count < 8 || count & (count - 1)) ? items : realloc(items, MAX(2 * count, 8u) * size);
}

static BlockTrace *traced_block(Collection *all, const Event *event) {
  int64_t number = event->block[0] + all->grid_width * (event->block[1] + all->grid_height * event->block[2]);
  if (all->blocks[all->current].number == number) return &all->blocks[all->current];
  uint32_t low = 0;
  for (uint32_t count = all->block_count; count > 1; count -= count / 2)
    if (all->blocks[low + count / 2].number <= number) low += count / 2;
  BlockTrace *block = &all->blocks[low];
  if (block->number != number) return NULL;
  all->current = low;
  return block;
}

static void append(WarpTrace *warp, uint64_t word) {
  if (warp->length == warp->capacity) {
    uint64_t *grown = realloc(warp->words, (2 * warp->capacity + 32) * sizeof word);
    if (!grown) abort();
    warp->words = grown, warp->capacity = 2 * warp->capacity + 32;
  }
  warp->words[warp->length++] = word;
}

INLINE bool is_sample(const BlockTrace *block) { return block->roles & TRACE_ROLE_SAMPLE; }
INLINE Issued *last_entry(WarpTrace *warp) { return (Issued *)&warp->words[warp->last_entry]; }

// Gives the line as it was touched before. Here its `passes` are the roles of the blocks that touched it, and
// its `partial_sectors` say roughly when the adjacent one did.
static Line touch(Collection *all, Line line) {
  if (2 * all->touched_count >= all->touched_capacity) {
    uint64_t *old = all->touched, size = all->touched_capacity;
    all->touched = calloc(all->touched_capacity = MAX(4 * size, 1024u), sizeof *old);
    if (!all->touched) abort();
    all->touched_count = 0;
    for (uint64_t at = 0; at < size; ++at)
      if (old[at]) touch(all, (Line){old[at]});
    free(old);
  }
  for (uint64_t at = scrambled(line.number) >> 32;; ++at) {
    Line *known = (Line *)&all->touched[at & (all->touched_capacity - 1)];
    if (known->word && known->number != line.number) continue;
    Line before = *known;
    all->touched_count += !known->word;
    known->number = line.number, known->sectors |= line.sectors, known->passes |= line.passes;
    if (line.passes & ~before.passes & TRACE_ROLE_ADJACENT) known->partial_sectors = line.partial_sectors;
    return before;
  }
}

static void add_line(Collection *all, const BlockTrace *block, WarpTrace *warp, uint32_t site, Line line,
                     bool is_local) {
  SiteReach *reach = &all->reaches[site];
  if (!is_local) {
    reach->lowest_line = reach->highest_line ? MIN(reach->lowest_line, (uint64_t)line.number) : line.number;
    reach->highest_line = MAX(reach->highest_line, (uint64_t)line.number);
  }
  if (warp->is_cut || last_entry(warp)->lines == MOST_LINES) return;
  if (!is_local && block->roles) {
    uint32_t moment = warp->instructions / MOMENT % 16;
    Line known = touch(
        all, (Line){.number = line.number, .sectors = line.sectors, .passes = block->roles, .partial_sectors = moment});
    uint32_t before = known.sectors, after = before | line.sectors;
    if (block->roles & ~known.passes & TRACE_ROLE_SUBJECT) {
      ++reach->subject_lines;
      reach->adjacent_lines += known.passes & TRACE_ROLE_ADJACENT && known.partial_sectors == moment && after == before;
      reach->nearby_lines += !!(known.passes & TRACE_ROLE_NEARBY);
    }
    reach->new_sectors += count_bits(after ^ before);
    reach->new_halves += count_bits(halves_of(after) ^ halves_of(before));
    reach->new_lines += !before;
  }
  reach->sectors += count_bits(line.sectors) * is_sample(block);
  append(warp, line.word);
  ++last_entry(warp)->lines;
  last_entry(warp)->is_local = is_local;
}

static void set_wavefronts(Collection *all, const BlockTrace *block, WarpTrace *warp, uint32_t site,
                           uint32_t wavefronts, uint32_t bytes) {
  if (warp->is_cut) return;
  Issued *entry = last_entry(warp);
  entry->wavefronts = MIN(wavefronts, 255u);
  entry->ideal_wavefronts = MIN(wavefronts, (bytes + 127) >> LINE_SHIFT);
  all->reaches[site].wavefronts += entry->wavefronts * is_sample(block);
  all->reaches[site].ideal_wavefronts += entry->ideal_wavefronts * is_sample(block);
}

static void add_global(Collection *all, const BlockTrace *block, WarpTrace *warp, uint32_t site, const Access *access,
                       uint32_t lanes) {
  uint32_t behaviour = all->sites[site].behaviour, count = 0, at = 0, size = MIN(access->size, 32u), bytes = 0;
  bool is_atomic = behaviour == BEHAVIOUR_REDUCTION || behaviour == BEHAVIOUR_ATOMIC;
  uint64_t numbers[LANES];
  uint32_t covered[LANES][LINE_SECTORS];
  uint8_t visits[LANES][BANKS], starts[LANES];
  FOR_BITS(lane, lanes) {
    uint64_t address = access->addresses[lane];
    if (!count || numbers[at] != address >> LINE_SHIFT)
      for (at = 0; at < count && numbers[at] != address >> LINE_SHIFT;) ++at;
    if (at == count) {
      starts[count] = is_atomic ? 0 : address / 2 % 64;
      numbers[count++] = address >> LINE_SHIFT;
      memset(covered[at], 0, sizeof *covered);
      if (is_atomic) memset(visits[at], 0, sizeof *visits);
    }
    covered[at][address >> SECTOR_SHIFT & 3] |= run_of(address % 32, size);
    if (is_atomic) ++visits[at][bank_of(address)];
  }
  for (at = 0; at < count; ++at) {
    Line line = {.number = numbers[at], .repeats = starts[at]};
    for (uint32_t sector = 0; sector < LINE_SECTORS; ++sector) {
      uint32_t held = covered[at][sector], most = 0;
      line.sectors |= (held != 0) << sector;
      line.partial_sectors |= (held && ~held) << sector;
      bytes += count_bits(held);
      for (uint32_t word = 0; is_atomic && word < 8; ++word) most = MAX(most, visits[at][8 * sector + word]);
      line.passes += most, line.repeats = MAX((uint32_t)line.repeats, most);
    }
    add_line(all, block, warp, site, line, false);
  }
  if (!warp->is_cut && is_sample(block)) all->reaches[site].ideal_sectors += (bytes + 31) >> SECTOR_SHIFT;
}

static void add_local(Collection *all, const BlockTrace *block, WarpTrace *warp, uint32_t site, Addresses offsets,
                      uint32_t lanes, uint32_t size) {
  uint32_t words = MAX(size / 4, 1u);
  FOR_BITS(first, distinct(offsets, lanes, 2)) {
    Line line = {0};
    for (uint32_t sector = 0; sector < LINE_SECTORS; ++sector) {
      uint32_t users = 0;
      FOR_BITS(lane, lanes & 0xFFu << 8 * sector) users += offsets[lane] / 4 == offsets[first] / 4;
      line.sectors |= (users != 0) << sector;
      line.partial_sectors |= (users % 8 != 0) << sector;
    }
    for (uint32_t word = 0; word < words; ++word) {
      line.number = offsets[first] % (1u << LOCAL_OFFSET_BITS) / 4 + word;
      add_line(all, block, warp, site, line, true);
    }
  }
  set_wavefronts(all, block, warp, site, words, 128 * words);
}

static uint32_t current_phase(BlockTrace *block, BarrierState *barrier) {
  if (barrier->current) return barrier->current;
  if (!(block->phases = with_room(block->phases, block->phase_count, sizeof(Phase)))) abort();
  block->phases[block->phase_count] = (Phase){0};
  return barrier->current = ++block->phase_count;
}

static void end_phase(BarrierState *barrier) {
  barrier->previous = barrier->current;
  barrier->current = barrier->arrived = 0;
}

static void tag_with_phase(WarpTrace *warp, uint32_t phase) {
  append(warp, phase);
  last_entry(warp)->has_phase = true;
}

static void add_arrival(BlockTrace *block, WarpTrace *warp, BarrierState *barrier) {
  uint32_t phase = current_phase(block, barrier);
  if (warp->is_cut) block->phases[phase - 1].is_cut = true;
  else if (!last_entry(warp)->has_phase) ++block->phases[phase - 1].arrivals, tag_with_phase(warp, phase);
}

static BarrierState *barrier_state(BlockTrace *block, uint32_t index) {
  for (; block->barrier_count <= index; block->barriers[block->barrier_count++] = (BarrierState){0})
    if (!(block->barriers = with_room(block->barriers, block->barrier_count, sizeof(BarrierState)))) abort();
  return &block->barriers[index];
}

// Every change of an mbarrier's phase follows an event of its own, so none goes unseen.
static void follow_parity(const Worker *worker, BarrierState *barrier) {
  const Region *shared = &worker->turn.block->shared;
  uint32_t parity = barrier->address + 8 <= shared->span ? shared->host[barrier->address + 7] >> 7 : 0;
  if (parity != barrier->parity) end_phase(barrier);
  barrier->parity = parity;
}

// What a block does to another's mbarrier is left out.
static void add_mbarrier(const Worker *worker, BlockTrace *block, WarpTrace *warp, const Site *site,
                         const Access *access, uint32_t lanes) {
  FOR_BITS(lane, lanes) {
    if (block_at(worker, SPACE_CLUSTER, access->addresses[lane]) != worker->turn.block) continue;
    uint32_t address = offset_in(worker->turn.block, access->addresses[lane]), index = NAMED_BARRIERS;
    while (index < block->barrier_count && block->barriers[index].address != address) ++index;
    if (index == NAMED_BARRIERS + MOST_MBARRIERS) return;
    BarrierState *barrier = barrier_state(block, index);
    barrier->address = address;
    follow_parity(worker, barrier);
    if (site->behaviour == BEHAVIOUR_AWAIT_MBARRIER) warp->awaited = index;
    else add_arrival(block, warp, barrier);
    return;
  }
}

// A warp that goes on shows that what it waited for has ended.
static void settle_wait(const Collection *all, const Worker *worker, BlockTrace *block, WarpTrace *warp) {
  BarrierState *barrier = &block->barriers[warp->awaited];
  uint32_t phase = 0;
  if (warp->awaited >= NAMED_BARRIERS) {
    follow_parity(worker, barrier);
    phase = barrier->previous;
    if (phase && !warp->is_cut) tag_with_phase(warp, phase);
  } else if (!warp->is_cut && (phase = warp->words[warp->length - 1]) == barrier->current) {
    end_phase(barrier);
  }
  warp->is_cut |= phase && block->phases[phase - 1].is_cut;
  warp->awaited = -1;
}

static void count_execution(SiteReach *reach, const Event *event) {
  ++reach->executions;
  reach->accesses += event->predicated_on != 0;
  reach->splits += event->predicated_on && event->predicated_on != event->active;
  reach->active_threads += count_bits(event->active);
  reach->threads += count_bits(event->predicated_on);
}

static void add_instruction(Collection *all, BlockTrace *block, WarpTrace *warp, const Event *event) {
  const Site *site = &all->sites[event->site];
  if ((warp->is_cut |= warp->length > all->most_words)) {
    ++warp->dropped;
  } else {
    ++warp->instructions;
    if (is_sample(block)) count_execution(&all->reaches[event->site], event);
    warp->last_entry = warp->length;
    append(warp, (Issued){.site = event->site, .is_skipped = !event->predicated_on}.word);
  }
  if (!event->predicated_on) return;
  if (site->behaviour == BEHAVIOUR_ARRIVE || site->behaviour == BEHAVIOUR_SYNCHRONISE) {
    BarrierState *barrier = barrier_state(block, site->operand);
    if (has_bit(barrier->arrived, event->warp)) end_phase(barrier);
    barrier->arrived |= 1u << event->warp;
    add_arrival(block, warp, barrier);
    if (site->behaviour == BEHAVIOUR_SYNCHRONISE) warp->awaited = site->operand;
  } else if ((site->behaviour == BEHAVIOUR_LOAD || site->behaviour == BEHAVIOUR_STORE) && site->amount) {
    uint64_t offsets[LANES];  // of a spill, which the engine keeps in a register
    for (int lane = 0; lane < LANES; ++lane) offsets[lane] = site->operand;
    add_local(all, block, warp, event->site, offsets, event->predicated_on, site->amount);
  }
}

static void add_copy(Collection *all, BlockTrace *block, WarpTrace *warp, const Event *event) {
  const Access *store = &event->accesses[event->access_count - 1], *widest = event->accesses;
  uint32_t lanes = store->lanes & event->predicated_on, fetching = 0;
  for (const Access *load = event->accesses; load < store; ++load) {
    fetching |= load->lanes & lanes;
    if (load->size > widest->size) widest = load;
  }
  uint32_t again = 0;  // the lanes that ask for a sector a second time
  if (all->sites[event->site].bypasses_l1)
    FOR_BITS(lane, requests_of(widest->addresses, store->addresses, fetching).singles)
      again |= (widest->addresses[lane] >> 4 & 1) << lane;
  add_global(all, block, warp, event->site, widest, fetching & ~again);
  add_global(all, block, warp, event->site, widest, again);
  set_wavefronts(all, block, warp, event->site, wavefronts_of(store->addresses, lanes, store->size, SHARING_BROADCAST),
                 count_bits(lanes) * store->size);
}

// Of a generic access that reaches several memories, only the lanes that go where the first does are kept.
static void add_accesses(Collection *all, const Worker *worker, BlockTrace *block, WarpTrace *warp,
                         const Event *event) {
  const Site *site = &all->sites[event->site];
  const Access *access = event->accesses;
  uint32_t lanes = access->lanes & event->predicated_on;
  if (!event->predicated_on || !event->access_count) return;
  if (site->behaviour == BEHAVIOUR_COPY) return add_copy(all, block, warp, event);
  if (access->space == SPACE_MBARRIER)
    return add_mbarrier(worker, block, warp, site, access,
                        site->behaviour == BEHAVIOUR_BULK_LOAD ? access->lanes : lanes);
  if (!lanes) return;
  uint32_t space = true_space(access->space, access->addresses[lowest_bit(lanes)]);
  FOR_BITS(lane, access->space == SPACE_GENERIC ? lanes : 0)
    if (true_space(SPACE_GENERIC, access->addresses[lane]) != space) lanes ^= 1u << lane;
  if (space == SPACE_LOCAL) return add_local(all, block, warp, event->site, access->addresses, lanes, access->size);
  if (space == SPACE_GLOBAL) add_global(all, block, warp, event->site, access, lanes);
  uint32_t wavefronts = space == SPACE_CONSTANT ? count_bits(distinct(access->addresses, lanes, 2))
                        : warp->is_cut          ? 0
                                                : wavefronts_of(access->addresses, lanes, access->size, site->sharing);
  set_wavefronts(all, block, warp, event->site, wavefronts, count_bits(lanes) * MAX(access->size, 4u));
}

OBSERVER(observe_for_timing) {
  Collection *all = context;
  BlockTrace *block = traced_block(all, event);
  if (!block) return true;
  const Worker *worker = (const Worker *)((const char *)event - offsetof(Worker, stream.event));
  WarpTrace *warp = &block->warps[event->warp];
  if (event->kind == EVENT_KIND_INSTRUCTION) {
    if (warp->awaited >= 0) settle_wait(all, worker, block, warp);
    add_instruction(all, block, warp, event);
    return !all->stops_at_cut || warp->dropped < 4ull * all->most_words;
  } else if (event->kind == EVENT_KIND_ACCESSES) {
    add_accesses(all, worker, block, warp, event);
  } else if (event->kind == EVENT_KIND_PIECES) {
    add_global(all, block, warp, event->site, event->accesses, event->accesses->lanes);
  }
  return true;
}

EXPORT void free_collection(Collection *all) {
  for (BlockTrace *block = all->blocks; block < all->blocks + all->block_count; ++block) {
    for (uint32_t warp = 0; warp < all->warps_per_block; ++warp) free(block->warps[warp].words);
    free(block->phases), free(block->barriers);
  }
  free(all->touched);
  all->block_count = all->touched_count = all->touched_capacity = 0, all->touched = NULL;
}
