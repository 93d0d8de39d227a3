// What the runtime's files share. layout.h is written by the build, from native/layout.
#pragma once

#include <fenv.h>
#include <string.h>

#include "layout.h"

#define INLINE static inline __attribute__((always_inline))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

// Runs the statement that follows for each set bit of a 32-bit mask, from the lowest up.
#define FOR_BITS(bit, mask) \
  for (uint32_t bit##_rest = (mask), bit; bit##_rest && (bit = lowest_bit(bit##_rest), 1); bit##_rest &= bit##_rest - 1)

// Goes on to an op. The optimiser makes this last call a jump; where it cannot, the quantum bounds the stack's depth.
#define RUN(next, active_lanes) (next)->handler((next), registers, (active_lanes), (active_lanes), worker)

// `1 << lane` as a table, from which even a CPU without vector shifts can make vector code.
#define EIGHT_BITS(n) 1u << n, 2u << n, 4u << n, 8u << n, 16u << n, 32u << n, 64u << n, 128u << n
static const uint32_t LANE_BITS[LANES] = {EIGHT_BITS(0), EIGHT_BITS(8), EIGHT_BITS(16), EIGHT_BITS(24)};

INLINE uint32_t lowest_bit(uint64_t mask) { return (uint32_t)__builtin_ctzll(mask); }
INLINE uint32_t count_bits(uint32_t mask) { return (uint32_t)__builtin_popcount(mask); }
INLINE bool has_bit(uint32_t mask, uint32_t bit) { return mask >> bit & 1; }
INLINE uint32_t lowest_of(uint32_t mask) { return mask & -mask; }

// The lowest set bit from `first` up, or else the lowest of all: a round robin.
INLINE uint32_t next_in_turn(uint32_t mask, uint32_t first) {
  uint64_t later = (uint64_t)mask >> first << first;
  return lowest_bit(later ? later : mask);
}

INLINE Divergence *divergence_of(Worker *worker) { return &worker->turn.warp->divergence; }
INLINE uint32_t *row_at(uint8_t *registers, uint32_t offset) { return (uint32_t *)(registers + offset); }
INLINE uint64_t code_address(const Worker *worker, const Op *op) { return worker->code.addresses[op->site]; }

INLINE double power_of_two(int exponent) {
  uint64_t bits = (uint64_t)(exponent + 1023) << 52;
  double number;
  memcpy(&number, &bits, sizeof number);
  return number;
}

// Libraries built with -ffast-math, and torch.set_flush_denormal, make a thread flush subnormals.
INLINE fenv_t use_default_arithmetic(void) {
  fenv_t before;
  fegetenv(&before);
  fesetenv(FE_DFL_ENV);
  return before;
}

// A routine's argument from a uniform register, which holds the same in every lane.
INLINE uint32_t given(const Worker *worker, uint32_t row) { return worker->scratch.arguments[row][0]; }

INLINE void give_all(Worker *worker, uint32_t row, uint32_t value) {
  for (int lane = 0; lane < LANES; ++lane) worker->scratch.results[row][lane] = value;
}

// Makes the worker return to Python. Only the first reason is kept, and the result says whether this is it.
INLINE bool halt(Worker *worker, uint32_t status, const Op *op, uint32_t lanes) {
  if (worker->status) return false;
  worker->status = status;
  worker->stop.op = op;
  worker->stop.lanes = lanes;
  worker->stop.active = 0;
  return true;
}

// Gives up the rest of the quantum, without counting it as executed.
INLINE void end_turn(Worker *worker) {
  int64_t unused = MAX(worker->turn.quantum, 0);
  worker->turn.quantum -= unused;
  worker->turn.granted -= unused;
}

INLINE uint32_t taint_from(uint32_t cause, const Op *op) { return cause << CAUSE_SHIFT | op->site; }

INLINE uint8_t steering_of(const Worker *worker, const Op *op) {
  return STEERING_ANY | (worker->code.steering ? worker->code.steering[op->site] : 0);
}

// Keeps the least finding of each cause, so that the order of blocks cannot change which is reported.
INLINE void report_finding(Worker *worker, uint32_t taint, const Op *op, uint8_t steering) {
  Tracking *tracking = &worker->tracking;
  uint64_t finding = (uint64_t)taint << 32 | op->site, *kept = &tracking->findings[taint >> CAUSE_SHIFT];
  if (!*kept || finding < *kept) *kept = finding;
  if (steering & STEERING_WORK) tracking->work_finding = MAX(tracking->work_finding, finding);
  if (steering & STEERING_WORK_BY_MEMORY) tracking->memory_finding = MAX(tracking->memory_finding, finding);
}

INLINE void report_doubt(Worker *worker, uint32_t taint, const Op *op) {
  report_finding(worker, taint, op, steering_of(worker, op));
}

// For what the instruction passes on to memory, and so to later launches.
INLINE void taint_site(Worker *worker, uint32_t site, uint32_t taint) {
  worker->tracking.site_taints[site] = MAX(worker->tracking.site_taints[site], taint);
  worker->tracking.has_site_taints = true;
}

INLINE bool keeps_clocks(const Worker *worker) { return worker->policy.tracks_taints || worker->tracking.is_checking; }

// barriers.c
void arrive_at_barrier(Worker *worker, uint32_t number, uint32_t threads, bool waits);
void open_barrier_if_complete(Worker *worker, uint32_t number);

// clusters.c
void arrive_in_cluster(Worker *worker);
void wait_in_cluster(Worker *worker);
void open_cluster_barrier_if_complete(Worker *worker);

// queue.c
bool take_clusters(Worker *worker);
bool become_earliest(Worker *worker);
void note_end_of_cluster(Worker *worker);

// waits.c
void note_progress_or_stall(Worker *worker);

// events.c
void emit_pieces(Worker *worker, const Op *op, uint64_t base);
void emit_scheduling(Worker *worker, uint32_t kind, const Op *op, uint32_t lanes);

// checks/, for a worker that has a checker
void watch_cluster(Worker *worker);
void watch_exit(Worker *worker);
void watch_arrival(Worker *worker, uint32_t number, uint32_t threads);
void watch_opening(Worker *worker, uint32_t number);
void watch_cluster_arrival(Worker *worker);
void watch_cluster_opening(Worker *worker);
void watch_cluster_passage(Worker *worker, const Block *block, const Warp *warp);
void watch_load(Worker *worker, Op *op, uint32_t lanes, uint32_t space, uint32_t size);
bool watch_store(Worker *worker, Op *op, uint32_t lanes, uint32_t space, uint32_t size);
void watch_atomic(Worker *worker, Op *op, uint32_t lanes, uint32_t space, uint32_t size);

// tensor_memory.c
void start_tensor_memory(Block *block);
void check_tensor_memory_is_free(Worker *worker, Block *block);
void taint_tensor_memory(Worker *worker, uint32_t taint);
