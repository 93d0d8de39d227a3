// The instructions that synchronise lanes, fence accesses and await copies. The event stream tells of them.
#include "checks.h"

INLINE uint32_t operand_in(const Actor *actor, const CheckedOperand *operand, uint32_t lane) {
  return operand->row < 0 ? operand->value : row_at(actor->worker->turn.warp->registers, operand->row * ROW)[lane];
}

// The lanes of a mask have synchronised when the last of them arrives.
static void join_masks(const Actor *actor, const CheckRule *rule, const Event *event) {
  const Divergence *warp = divergence_of(actor->worker);
  uint32_t lanes = event->predicated_on, joined = 0;
  bool waits = rule->duty == DUTY_SYNC_WARP;
  // Borrowed lanes have their masks in the registers of another instruction.
  if (!waits && (rule->mask.row < 0 || warp->borrowed)) {
    join_lanes(actor, lanes);
    return;
  }
  FOR_BITS(lane, lanes) {
    uint32_t mask = operand_in(actor, &rule->mask, lane), members = mask & (waits ? warp->live : lanes);
    if (!has_bit(mask, lane)) report_own_hazard(actor, HAZARD_KIND_NOT_IN_MASK, event->site, lane, mask);
    else if (!has_bit(joined, lane) && !(members & ~(lanes | warp->at_warpsync))) join_lanes(actor, members);
    joined |= members;
  }
}

static uint32_t source_lane(uint32_t duty, uint32_t lane, uint32_t index, uint32_t limits) {
  int segment = limits >> 8 & 31, limit = (lane & segment) | (limits & 31 & ~segment);
  int source = duty == DUTY_SHUFFLE_INDEX  ? (lane & segment) | (index & ~segment)
               : duty == DUTY_SHUFFLE_UP   ? lane - index
               : duty == DUTY_SHUFFLE_DOWN ? lane + index
                                           : lane ^ index;
  return (duty == DUTY_SHUFFLE_UP ? source >= limit : source <= limit) ? (uint32_t)source : lane;
}

static void test_shuffle(const Actor *actor, const CheckRule *rule, const Event *event) {
  FOR_BITS(lane, event->predicated_on == ALL_LANES ? 0 : event->predicated_on) {
    uint32_t index = operand_in(actor, &rule->operands[0], lane) % LANES;
    uint32_t source = source_lane(rule->duty, lane, index, operand_in(actor, &rule->operands[1], lane));
    if (has_bit(event->predicated_on, source)) continue;
    report_own_hazard(actor, HAZARD_KIND_ABSENT_LANE, event->site, lane, source);
    if (rule->is_poisoned && rule->result_row >= 0)
      actor->warp->poisoned_lanes |= 1u << lane, actor->warp->poisoned_row = rule->result_row;
  }
}

static void await_groups(const Actor *actor, uint32_t in_flight) {
  WatchedWarp *warp = actor->warp;
  uint32_t *awaited = &warp->clock[actor->cluster->agents + actor->agent];
  if (in_flight < warp->groups && in_flight < COPY_GROUPS)
    *awaited = MAX(*awaited, warp->committed[(warp->groups - 1 - in_flight) % COPY_GROUPS]);
}

static void do_duty(const Actor *actor, const CheckRule *rule, const Event *event) {
  uint32_t lanes = event->predicated_on, missing = divergence_of(actor->worker)->live & ~lanes;
  switch (rule->duty) {
    case DUTY_NONE: break;
    case DUTY_JOIN_LANES:
    case DUTY_SYNC_WARP: join_masks(actor, rule, event); break;
    case DUTY_BLOCK_FENCE: pass_fence(actor, false); break;
    case DUTY_DEVICE_FENCE: pass_fence(actor, true); break;
    case DUTY_COMMIT_COPIES: actor->warp->committed[actor->warp->groups++ % COPY_GROUPS] = tick(actor); break;
    case DUTY_AWAIT_COPIES: await_groups(actor, rule->operands[0].value); break;
    case DUTY_BLOCK_BARRIER:
      actor->warp->barrier_site = event->site;
      if (missing) report_own_hazard(actor, HAZARD_KIND_SPLIT_WARP, event->site, lowest_bit(lanes), missing);
      break;
    default: test_shuffle(actor, rule, event), join_masks(actor, rule, event);
  }
}

// The instruction after a shuffle has an event too, so that the shuffle's result can be poisoned.
OBSERVER(observe_for_checks) {
  Worker *worker = (Worker *)((char *)event - offsetof(Worker, stream.event));
  Actor actor = actor_of(worker);
  FOR_BITS(lane, actor.warp->poisoned_lanes)
    row_at(worker->turn.warp->registers, actor.warp->poisoned_row * ROW)[lane] = actor.checker->poison / 2 * 2;
  actor.warp->poisoned_lanes = 0;
  if (event->predicated_on) do_duty(&actor, &actor.checker->rules[event->site], event);
  return true;
}
