// What the checker has found: one entry for each kind of hazard, space and pair of instructions.
#include "checks.h"

Party party_of(const Actor *actor, uint32_t site, uint32_t lane) {
  const uint32_t *origin = history_of(actor, actor->cluster->serial)->origin;
  return (Party){site, {origin[0], origin[1], origin[2]}, actor->agent, lane};
}

INLINE uint64_t key_of(const Hazard *hazard) {
  return (uint64_t)hazard->kind << 56 | (uint64_t)hazard->space << 48 | (uint64_t)hazard->parties[0].site << 24 |
         hazard->parties[1].site;
}

INLINE uint32_t distance_between(const Actor *actor, const Party *one, const Party *other) {
  uint32_t warps = actor->worker->geometry.block_warps;
  if (memcmp(one->cluster, other->cluster, sizeof one->cluster)) return DISTANCE_GRID;
  return one->warp / warps != other->warp / warps ? DISTANCE_CLUSTER
         : one->warp != other->warp               ? DISTANCE_BLOCK
                                                  : DISTANCE_WARP;
}

// Of the threads that meet so, the farthest apart are kept, since those decide the mend.
void report_hazard(const Actor *actor, Hazard hazard) {
  Checker *checker = actor->checker;
  uint64_t key = key_of(&hazard);
  hazard.distance = distance_between(actor, &hazard.parties[0], &hazard.parties[1]);
  for (uint32_t index = hashed(key) >> 40;; ++index) {
    uint16_t *slot = &actor->shadow->hazard_slots[index % (4 * MAX_HAZARDS)];
    if (!*slot) {
      if (checker->hazard_count == MAX_HAZARDS) return;
      checker->hazards[checker->hazard_count] = hazard;
      *slot = ++checker->hazard_count;
    }
    Hazard *kept = &checker->hazards[*slot - 1];
    if (key_of(kept) != key) continue;
    hazard.count = kept->count + 1;
    if (hazard.distance > kept->distance) *kept = hazard;
    kept->count = hazard.count;
    return;
  }
}

// Of one instruction that touches no memory.
void report_own_hazard(const Actor *actor, uint32_t kind, uint32_t site, uint32_t lane, uint64_t detail) {
  Party party = party_of(actor, site, lane);
  report_hazard(actor, (Hazard){.kind = kind, .address = detail, .parties = {party, party}});
}
