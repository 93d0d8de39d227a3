// Shows that clusters on several threads leave what they would in order.
//
// An access first claims its bytes. A region has a claim for each line, and one for each unit of the lines whose
// bytes differ in that. Where a cluster's use does not go with an earlier one's, it waits for all earlier clusters to
// end, and takes the bytes over. Where it does not go with a later one's, the worker stops before the access.
#include <sched.h>

#include "memory.h"

// A claim is the latest cluster to have used the bytes, whether others have too, and their `Use`s.
typedef uint32_t Claim;
enum { USES = 7, SEVERAL = 8, CLUSTER_SHIFT = 4 };
// These have no use, and so are no claims.
enum { BY_UNITS = 1 << CLUSTER_SHIFT, LOCKED = 2 << CLUSTER_SHIFT, CONFLICT = 3 << CLUSTER_SHIFT };

typedef struct {
  Claim claim;
  bool takes_over;
  bool has_cells;  // in which the stamps of several readers may have overwritten each other
} Claimant;

INLINE Claim joint_claim(Claim old, Claimant claimant) {
  Claim new = claimant.claim;
  uint32_t uses = (old | new) & USES;
  if (!old || old == new) return new;
  if ((old ^ new) <= USES) return uses & USE_DEFERRED ? CONFLICT : old | new;
  if (!(uses & (uses - 1))) return MAX(old, new) | SEVERAL;
  bool is_blurred = claimant.has_cells && old & SEVERAL && old & USE_READ;
  if (!claimant.takes_over || old >> CLUSTER_SHIFT > new >> CLUSTER_SHIFT || uses & USE_DEFERRED || is_blurred)
    return CONFLICT;
  return (old ^ new) >> CLUSTER_SHIFT ? new : new | uses;
}

INLINE bool holds_claim(const Claim *units, uint64_t count, Claimant claimant) {
  uint32_t changes = 0;
  for (uint64_t unit = 0; unit < count; ++unit) changes |= joint_claim(units[unit], claimant) ^ units[unit];
  return !changes;
}

INLINE bool claim_units(Claim *units, uint64_t count, Claimant claimant) {
  uint32_t conflicts = 0;
  for (uint64_t unit = 0; unit < count; ++unit) {
    Claim now = joint_claim(units[unit], claimant);
    conflicts |= now == CONFLICT;
    units[unit] = now == CONFLICT ? units[unit] : now;
  }
  return !conflicts;
}

// Bytes [start, end) lie in one line.
static bool claim_in_line(const Region *region, uint32_t shift, uint64_t start, uint64_t end, Claim claim,
                          bool takes_over) {
  Claimant claimant = {claim, takes_over, region->cells};
  Claim *line = &region->claims[start / CLAIMED_LINE], *units = region->claims + region->span / CLAIMED_LINE + 1;
  uint64_t first = start >> shift, count = ((end - 1) >> shift) - first + 1;
  for (bool is_whole = end - start == CLAIMED_LINE;;) {
    Claim old = __atomic_load_n(line, __ATOMIC_ACQUIRE), now = joint_claim(old, claimant);
    // To read a new page of cells first would cost a second fault, which interrupts all the other threads.
    if (!old && region->cells)
      __atomic_fetch_or(&region->cells[start >> region->cell_shift].taint, 0, __ATOMIC_RELAXED);
    if (old == LOCKED) {
      sched_yield();
    } else if (old == BY_UNITS ? holds_claim(units + first, count, claimant) : now == old) {
      return true;
    } else if (old != BY_UNITS && (is_whole || now == CONFLICT)) {
      if (now == CONFLICT || __sync_bool_compare_and_swap(line, old, now)) return now != CONFLICT;
    } else if (__sync_bool_compare_and_swap(line, old, LOCKED)) {
      for (uint64_t unit = 0; old != BY_UNITS && unit < (uint64_t)CLAIMED_LINE >> shift; ++unit)
        units[(start / CLAIMED_LINE * CLAIMED_LINE >> shift) + unit] = old;
      bool is_claimed = claim_units(units + first, count, claimant);
      __atomic_store_n(line, BY_UNITS, __ATOMIC_RELEASE);
      return is_claimed;
    }
  }
}

static bool claim_or_take_over(Worker *worker, const Region *region, uint64_t start, uint64_t end, uint32_t use) {
  Claim claim = (Claim)(worker->work.next - 1) << CLUSTER_SHIFT | use;
  if (claim_in_line(region, worker->memory.log_shift, start, end, claim, false)) return true;
  worker->speculation.has_taken_over = true;
  return become_earliest(worker) && claim_in_line(region, worker->memory.log_shift, start, end, claim, true);
}

// Stops the worker at a conflict. Gives whether any lane is in a region that has claims.
bool claim_lanes(Worker *worker, const Op *op, uint32_t lanes, uint32_t space, uint32_t size, uint32_t use) {
  bool has_claims = false;
  for (Runs runs = runs_of(worker, lanes, size); next_run(worker, &runs, space, size);) {
    has_claims |= runs.region->claims != NULL;
    for (uint64_t at = runs.start, end; runs.region->claims && at < runs.end && !worker->status; at = end) {
      end = MIN(runs.end, (at / CLAIMED_LINE + 1) * CLAIMED_LINE);
      if (!claim_or_take_over(worker, runs.region, at, end, use)) halt(worker, STATUS_CONFLICT, op, lanes);
    }
  }
  return has_claims;
}
