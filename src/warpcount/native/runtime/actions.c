// How ops end: ir/routines.py says what each action is for. One that returns leaves the choice of the next split to
// the scheduler.
#include "divergence.h"

INLINE uint32_t argument(const Worker *worker, int row) { return worker->scratch.arguments[row][0]; }
INLINE uint32_t barrier_number(const Worker *worker) { return argument(worker, 0) % CONVERGENCE_BARRIERS; }

static uint32_t take_replaying_lanes(Worker *worker) {
  uint32_t lanes = divergence_of(worker)->replaying;
  divergence_of(worker)->replaying = 0;
  return lanes;
}

ACTION(count_block) {
  ++op->counts[COUNT_EXECUTIONS];
  op->counts[COUNT_LANES] += count_bits(active);
  worker->turn.quantum -= op->length;
  RUN(op + 1, active);
}

// The slots are the predicate and its negation. With no lane left, it skips to its target.
ACTION(apply_guard) {
  uint32_t executing = active & (*row_at(registers, op->slots[0]) ^ op->slots[1]);
  op->counts[COUNT_PREDICATED_ON] += count_bits(executing);
  if (executing && op->target > 1) op[1].handler(op + 1, registers, active, executing, worker);
  else RUN(op + op->target, active);
}

// The quantum is used up. Lanes that may be spinning must let the others run.
void preempt(Worker *worker, Op *op, uint32_t active) {
  Divergence *warp = divergence_of(worker);
  const uint64_t *findings = worker->tracking.findings;
  bool could_yield = worker->policy.polls && warp->split_count;
  worker->tracking.could_have_yielded |= could_yield;
  if (could_yield && findings[CAUSE_RACE] | findings[CAUSE_ATOMIC]) yield_lanes(warp, op, active);
  else proceed(warp, op, active);
}

ACTION(branch) {
  if (!taken) {
    RUN(op + 1, active);
    return;
  }
  ++op->counts[COUNT_TAKEN];
  if (taken != active) {
    ++op->counts[COUNT_DIVERGENT];
    diverge(divergence_of(worker), op + 1, active & ~taken, op + op->target, taken);
  } else if (worker->turn.quantum > 0) {
    RUN(op + op->target, active);
  } else {
    preempt(worker, op + op->target, active);
  }
}

ACTION(call) {
  if (taken && taken != active) diverge(divergence_of(worker), op + 1, active & ~taken, op + op->target, taken);
  else proceed(divergence_of(worker), op + (taken ? op->target : 1), active);
}

// The op at a code address, or -1 after a fault. The driver's functions are Python's to run, and return to the next op.
static int64_t entry_at(Worker *worker, const Op *op, uint64_t address, uint32_t lanes, bool is_only_target) {
  const Code *code = &worker->code;
  uint64_t function = (address - FUNCTION_WINDOW) / INSTRUCTION_BYTES;
  int64_t entry = -1;
  uint32_t status = STATUS_WILD_JUMP;
  if (address % INSTRUCTION_BYTES == 0 && address / INSTRUCTION_BYTES < code->entry_count) {
    entry = code->entries[address / INSTRUCTION_BYTES];
  } else if (function < code->function_count) {
    entry = code->functions[function];
    if (is_only_target) status = STATUS_HOST_CALL;
  }
  if (entry >= 0) return entry;
  if (halt(worker, status, op, lanes)) worker->stop.address = address;
  return status == STATUS_HOST_CALL ? op + 1 - code->ops : -1;
}

// Sends each lane to `base` plus its word.
static void jump_each(Worker *worker, Op *op, uint32_t active, uint32_t taken, uint32_t base) {
  Divergence *warp = divergence_of(worker);
  const uint32_t *words = worker->scratch.arguments[0];
  for (uint32_t remaining = taken, together; remaining; remaining &= ~together) {
    uint32_t word = words[lowest_bit(remaining)];
    together = 0;
    for (int lane = 0; lane < LANES; ++lane) together |= (uint32_t)(words[lane] == word) << lane;
    together &= remaining;
    int64_t entry = entry_at(worker, op, (uint32_t)(base + word), together, together == taken);
    if (entry < 0) return;
    if (together == active && !warp->replaying) {
      proceed(warp, &worker->code.ops[entry], active);
      return;
    }
    FOR_BITS(lane, together) warp->operands[lane] = entry;
  }
  warp->not_jumping |= active & ~taken;
  serve_indirect_jump(worker, op, active | take_replaying_lanes(worker));
}

ACTION(jump) { jump_each(worker, op, active, taken, 0); }

ACTION(call_indirect) { jump_each(worker, op, active, taken, 0); }

ACTION(jump_relative) { jump_each(worker, op, active, taken, code_address(worker, op) + INSTRUCTION_BYTES); }

ACTION(exit) {
  if (taken && divergence_of(worker)->at_bsync) {
    exit_lanes(worker, op, active, taken);
    return;
  }
  divergence_of(worker)->live &= ~taken;
  if (taken != active) RUN(op + 1, active & ~taken);
}

static void halt_if_taken(Worker *worker, uint32_t status, Op *op, uint32_t active, uint32_t taken) {
  if (taken) halt(worker, status, op, taken);
  else proceed(divergence_of(worker), op + 1, active);
}

ACTION(trap) { halt_if_taken(worker, STATUS_TRAP, op, active, taken); }

ACTION(refuse) { halt_if_taken(worker, STATUS_REFUSED, op, active, taken); }

// The slots are the two words of the address.
ACTION(wild_jump) {
  if (halt(worker, STATUS_WILD_JUMP, op, active)) worker->stop.address = (uint64_t)op->slots[1] << 32 | op->slots[0];
}

ACTION(bssy) {
  if (taken) add_members(divergence_of(worker), barrier_number(worker), taken);
  RUN(op + 1, active);
}

ACTION(break) {
  if (taken) remove_members(worker, op, active, taken, barrier_number(worker));
  else RUN(op + 1, active);
}

ACTION(bsync) {
  if (taken && taken != active) unconfirmed(worker, op);
  uint32_t replaying = take_replaying_lanes(worker);
  arrive_at_bsync(worker, op, active | replaying, taken | replaying, barrier_number(worker));
}

static void synchronise_warp(Worker *worker, Op *op, uint32_t active, uint32_t taken, uint32_t replay) {
  Divergence *warp = divergence_of(worker);
  if (taken == warp->live && replay == REPLAY_WARPSYNC) {
    proceed(warp, op + 1, active);
    return;
  }
  FOR_BITS(lane, taken) warp->operands[lane] = worker->scratch.arguments[0][lane];
  uint32_t replaying = take_replaying_lanes(worker);
  arrive_at_warpsync(worker, op, active | replaying, taken | replaying, replay);
}

ACTION(warpsync) { synchronise_warp(worker, op, active, taken, REPLAY_WARPSYNC); }

ACTION(warpsync_exclusive) { synchronise_warp(worker, op, active, taken, REPLAY_EXCLUSIVE); }

// The second word is the address at which the collective ends, which is where its op jumps to.
ACTION(begin_collective) {
  if (!op->target) {
    const Op *end = op + 1, *last = worker->code.ops + worker->code.op_count - 1;
    while (end < last && (uint32_t)code_address(worker, end) < argument(worker, 1)) ++end;
    op->target = (int32_t)(end - op);
  }
  synchronise_warp(worker, op, active, taken, REPLAY_COLLECTIVE);
}

ACTION(end_collective) { return_borrowed_lanes(worker, op, active); }

ACTION(yield) {
  Divergence *warp = divergence_of(worker);
  if (worker->policy.polls) end_turn(worker);
  uint32_t yielding = taken == warp->live ? 0 : taken;
  proceed(warp, op + 1, active & ~yielding);
  if (yielding) yield_lanes(warp, op + 1, yielding);
}

ACTION(sleep) {
  if (taken && taken != divergence_of(worker)->live) unconfirmed(worker, op);  // who runs next rests on its length
  action_yield(op, registers, active, taken, worker);
}

// Any split arrives for its whole warp. Compilers see to it that the warp has reconverged by then.
ACTION(barrier_sync) {
  proceed(divergence_of(worker), op + 1, active);
  if (taken && taken != divergence_of(worker)->live) unconfirmed(worker, op);
  if (taken && worker->policy.warps_interact)
    arrive_at_barrier(worker, barrier_number(worker), argument(worker, 1), true);
}

ACTION(barrier_arrive) {
  if (worker->policy.warps_interact && taken & lowest_of(divergence_of(worker)->live))
    arrive_at_barrier(worker, barrier_number(worker), argument(worker, 1), false);
  RUN(op + 1, active);
}

ACTION(cluster_arrive) {
  if (worker->policy.warps_interact && taken) arrive_in_cluster(worker);
  RUN(op + 1, active);
}

ACTION(cluster_wait) {
  proceed(divergence_of(worker), op + 1, active);
  if (taken && taken != divergence_of(worker)->live) unconfirmed(worker, op);
  if (worker->policy.warps_interact && taken) wait_in_cluster(worker);
}
