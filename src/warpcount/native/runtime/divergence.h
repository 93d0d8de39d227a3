// How the lanes of a warp diverge and reconverge, as on the H100. docs/reference/accuracy.md gives each rule and its
// evidence.
#pragma once

#include "runtime.h"

// Marks a step that no recording confirms, which makes the count approximate.
INLINE void unconfirmed(Worker *worker, const Op *op) { report_doubt(worker, taint_from(CAUSE_RECONVERGENCE, op), op); }

// Makes these lanes the running split.
INLINE void proceed(Divergence *warp, Op *op, uint32_t lanes) { warp->running = (Split){op, lanes, REPLAY_NONE}; }

// The running lanes too.
INLINE uint32_t ready_lanes(const Divergence *warp) {
  return warp->live & ~(warp->yielded | warp->at_bsync | warp->at_warpsync);
}

// actions.c
void preempt(Worker *worker, Op *op, uint32_t active);

// splits.c
void suspend(Divergence *warp, Op *op, uint32_t lanes, uint32_t replay);
void extract(Divergence *warp, uint32_t lanes);
void pass_turn(Divergence *warp, uint32_t running);
void resume(Divergence *warp, uint32_t lanes);
void make_ready(Divergence *warp, uint32_t lanes);
const Split *split_of(const Divergence *warp, uint32_t lane);
uint32_t lanes_beside(const Divergence *warp, uint32_t lane);
uint32_t lanes_to_replay(const Divergence *warp, const Op *op, uint32_t replay);
uint32_t lanes_with_operand(const Divergence *warp, uint32_t lanes, uint32_t lane);
uint32_t lanes_to_serve(const Divergence *warp, uint32_t lanes, uint32_t active);
void push_lane(Divergence *warp, uint32_t lane);
void push(Divergence *warp, uint32_t lanes);
uint32_t top_lane(const Divergence *warp);
bool stack_has_one_entry(const Divergence *warp);

// convergence.c
void diverge(Divergence *warp, Op *op, uint32_t lanes, Op *other_op, uint32_t other_lanes);
void serve_indirect_jump(Worker *worker, Op *op, uint32_t active);
void add_members(Divergence *warp, uint32_t number, uint32_t lanes);
void arrive_at_bsync(Worker *worker, Op *op, uint32_t active, uint32_t taken, uint32_t number);
void remove_members(Worker *worker, Op *op, uint32_t active, uint32_t taken, uint32_t number);
void exit_lanes(Worker *worker, Op *op, uint32_t active, uint32_t taken);
void yield_lanes(Divergence *warp, Op *op, uint32_t lanes);

// warpsync.c
void arrive_at_warpsync(Worker *worker, Op *op, uint32_t active, uint32_t taken, uint32_t replay);
void return_borrowed_lanes(Worker *worker, Op *op, uint32_t active);

// selection.c
bool select_split(Worker *worker, Divergence *warp, uint32_t outgoing);
