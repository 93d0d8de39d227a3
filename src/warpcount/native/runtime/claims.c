// Shows that no cluster touches what another writes, so that on several threads they leave what they would in order.
//
// An access first claims its bytes. A region has a claim for each line, and one for each unit of the lines whose
// bytes differ in that. The worker stops before it makes an access that conflicts.
#include <sched.h>

#include "memory.h"

// A claim is its cluster's number and the `Use`s that it has made of the bytes.
typedef uint32_t Claim;
enum { USE_BITS = 3, USES = (1 << USE_BITS) - 1 };
#define SEVERAL ((Claim)MAX_CLAIMING_CLUSTERS << USE_BITS)
// These have no use, and so are no claims.
enum { BY_UNITS = 1 << USE_BITS, LOCKED = 2 << USE_BITS, CONFLICT = 3 << USE_BITS };

INLINE Claim joint_claim(Claim old, Claim new) {
  uint32_t uses = (old | new) & USES;
  if (!old || old == new) return new;
  if (old >> USE_BITS == new >> USE_BITS) return uses & USE_DEFERRED ? CONFLICT : old | new;
  return uses & (uses - 1) ? CONFLICT : SEVERAL | uses;
}

INLINE bool holds_claim(const Claim *units, uint64_t count, Claim claim) {
  uint32_t changes = 0;
  for (uint64_t unit = 0; unit < count; ++unit) changes |= joint_claim(units[unit], claim) ^ units[unit];
  return !changes;
}

INLINE bool claim_units(Claim *units, uint64_t count, Claim claim) {
  uint32_t conflicts = 0;
  for (uint64_t unit = 0; unit < count; ++unit) {
    Claim now = joint_claim(units[unit], claim);
    conflicts |= now == CONFLICT;
    units[unit] = now == CONFLICT ? units[unit] : now;
  }
  return !conflicts;
}

// Bytes [start, end) lie in one line.
static bool claim_in_line(const Region *region, uint32_t shift, uint64_t start, uint64_t end, Claim claim) {
  Claim *line = &region->claims[start / CLAIMED_LINE], *units = region->claims + region->span / CLAIMED_LINE + 1;
  uint64_t first = start >> shift, count = ((end - 1) >> shift) - first + 1;
  for (bool is_whole = end - start == CLAIMED_LINE;;) {
    Claim old = __atomic_load_n(line, __ATOMIC_ACQUIRE), now = joint_claim(old, claim);
    if (old == LOCKED) {
      sched_yield();
    } else if (old == BY_UNITS ? holds_claim(units + first, count, claim) : now == old) {
      return true;
    } else if (old != BY_UNITS && (is_whole || now == CONFLICT)) {
      if (now == CONFLICT || __sync_bool_compare_and_swap(line, old, now)) return now != CONFLICT;
    } else if (__sync_bool_compare_and_swap(line, old, LOCKED)) {
      for (uint64_t unit = 0; old != BY_UNITS && unit < (uint64_t)CLAIMED_LINE >> shift; ++unit)
        units[(start / CLAIMED_LINE * CLAIMED_LINE >> shift) + unit] = old;
      bool is_claimed = claim_units(units + first, count, claim);
      __atomic_store_n(line, BY_UNITS, __ATOMIC_RELEASE);
      return is_claimed;
    }
  }
}

// Stops the worker at a conflict. Gives whether any lane is in a region that has claims.
bool claim_lanes(Worker *worker, const Op *op, uint32_t lanes, uint32_t space, uint32_t size, uint32_t use) {
  Claim claim = (Claim)(worker->work.next - 1) << USE_BITS | use;
  bool has_claims = false;
  for (Runs runs = runs_of(worker, lanes, size); next_run(worker, &runs, space, size);) {
    has_claims |= runs.region->claims != NULL;
    for (uint64_t at = runs.start, end; runs.region->claims && at < runs.end; at = end) {
      end = MIN(runs.end, (at / CLAIMED_LINE + 1) * CLAIMED_LINE);
      if (!claim_in_line(runs.region, worker->memory.log_shift, at, end, claim))
        halt(worker, STATUS_CONFLICT, op, lanes);
    }
  }
  return has_claims;
}
