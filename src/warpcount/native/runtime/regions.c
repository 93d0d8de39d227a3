// Checks an access against the regions, and gives its op a window for the accesses that follow.
#include "memory.h"

// The only region that could hold the address.
Region *region_of(Worker *worker, uint32_t space, uint64_t address) {
  if (is_shared(space)) return &block_at(worker, space, address)->shared;
  if (space == SPACE_LOCAL) return &worker->turn.block->local;
  if (space == SPACE_CONSTANT) return &worker->memory.banks[MIN(address >> 32, CONSTANT_BANKS - 1u)];
  Region *region = worker->memory.regions;
  for (uint64_t count = worker->memory.region_count; count > 1; count -= count / 2)
    if (region[count / 2].start <= address) region += count / 2;
  return region;
}

static const Range *range_at(const Ranges *inherited, uint64_t offset) {
  const Range *range = inherited->ranges;
  for (uint64_t count = inherited->count; count > 1; count -= count / 2)
    if (range[count / 2 - 1].end <= offset) range += count / 2;
  return range;
}

INLINE bool inherits_taints(const Region *region) { return region->inherited && region->inherited->count; }

// The worst that some bytes of a region had as the launch began.
uint32_t inherited_taint(const Region *region, uint64_t offset, uint32_t size) {
  if (!inherits_taints(region)) return 0;
  const Range *range = range_at(region->inherited, offset);
  const Range *last = region->inherited->ranges + region->inherited->count - 1;
  uint32_t taint = range->taint;
  while (range < last && range->end < offset + size) {
    ++range;
    taint = MAX(taint, range->taint);
  }
  return taint;
}

// Notes what the instruction reads of the taints that the region inherited, and narrows [first, end) to bytes that
// could add nothing to that.
static void note_read(Worker *worker, const Op *op, const Region *region, uint64_t offset, uint32_t size,
                      uint64_t *first, uint64_t *end) {
  uint32_t taint = inherited_taint(region, offset, size);
  const Range *range = range_at(region->inherited, offset);
  if (taint > worker->tracking.site_taints[op->site] &&
      is_logged(region, offset, size)) {  // the launch has overwritten them
    logged_lines_from(region, offset, first, end);
    return;
  }
  if (taint) taint_site(worker, op->site, taint);
  *first = range > region->inherited->ranges ? range[-1].end : 0;
  *end = MIN(*end, range->end);
}

// A GPU lets a read pass that lies a little outside its buffer. Here it gets zeros for the bytes outside.
static uint8_t *forgive_read(Worker *worker, Op *op, const Region *region, uint64_t address, uint32_t size) {
  const Region *next = region + 1 < worker->memory.regions + worker->memory.region_count ? region + 1 : NULL;
  uint64_t offset = address - region->start;
  if (!(region->host && offset < region->span + STRAY_BYTES) && !(next && next->start - address <= STRAY_BYTES))
    return NULL;
  StrayRead *stray = &worker->stray;
  if (!stray->size || worker->turn.block->number < stray->block)
    *stray = (StrayRead){size, op->site, worker->turn.block->number, address, {0}};
  memset(stray->bytes, 0, sizeof stray->bytes);
  if (region->host && offset < region->span) memcpy(stray->bytes, region->host + offset, region->span - offset);
  taint_site(worker, op->site, taint_from(CAUSE_STRAY_READ, op));
  return stray->bytes;
}

// Where warps cannot see each other, they pass barriers without waiting, and so blocks exit early.
INLINE bool is_absent(const Worker *worker, uint32_t rank) {
  if (rank >= worker->cluster.block_count) return rank < MAX_CLUSTER_BLOCKS;
  return worker->policy.warps_interact && !has_bit(worker->cluster.live_blocks, rank);
}

// The host address, or null after a fault.
uint8_t *locate(Worker *worker, Op *op, uint32_t space, uint64_t address, uint32_t size, uint32_t lane, int intent) {
  space = true_space(space, address);
  Region *region = region_of(worker, space, address);
  uint64_t offset = space == SPACE_GLOBAL ? address - region->start : (uint32_t)address, first = 0, end = region->span;
  if (is_shared(space)) {
    const Block *block = block_at(worker, space, address);
    if (space == SPACE_CLUSTER && is_absent(worker, (uint32_t)address >> RANK_SHIFT)) {
      if (halt(worker, STATUS_ABSENT_BLOCK, op, 1u << lane)) worker->stop.address = (uint32_t)address >> RANK_SHIFT;
      return NULL;
    }
    offset = offset_in(block, offset);
    uint64_t reserved = worker->geometry.reserved_shared;
    if (offset >= reserved) first = reserved;
    else end = reserved / 2;  // libraries use the start of the reserved part; the rest is a negative index
  }
  uint32_t status = !region->host || offset >= end || offset + size > end ? STATUS_OUT_OF_BOUNDS
                    : address & (size - 1)                                ? STATUS_MISALIGNED
                    : intent & WRITES && !region->is_writable             ? STATUS_READ_ONLY
                                                                          : STATUS_RUNNING;
  bool may_forgive = worker->policy.forgives_stray_reads && space == SPACE_GLOBAL && intent == READS;
  if (status == STATUS_OUT_OF_BOUNDS && may_forgive && !(address & (size - 1))) {
    uint8_t *zeros = forgive_read(worker, op, region, address, size);
    if (zeros) return zeros;
  }
  if (status) {
    if (halt(worker, status, op, 1u << lane)) {
      worker->stop.space = is_shared(space) ? SPACE_SHARED : space;
      worker->stop.address = is_shared(space) ? offset : address;
      worker->stop.size = size;
    }
    return NULL;
  }
  if (space == SPACE_GLOBAL) note_use(worker, region);
  if (intent & WRITES && !region->is_written) region->is_written = true;  // other threads share this cache line
  if (intent & READS && !region->is_read) region->is_read = true;
  if (space == SPACE_LOCAL) return local_memory_of(worker, lane) + offset;  // no window, since each lane has its own
  if (intent & READS && inherits_taints(region)) note_read(worker, op, region, offset, size, &first, &end);
  op->window = (Window){address - offset + first, end - first, region->host + first, 0};
  return region->host + offset;
}
