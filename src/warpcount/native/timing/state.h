// The state of the simulated SMs and of their share of the GPU.
//
// Every unit is a queue that serves in the order of issue, so the end of an instruction is known as it issues. Only
// the waits for other warps are resolved later.
#pragma once
#include <math.h>
#include <stdlib.h>

#include "traces.h"

enum {
  SCHEDULERS = 4,
  MOST_WARPS = 16,
  SCOREBOARDS = 6,
  GROUPS = 16,
  WAYS = 8,
  L1_REQUESTS = 16,
  AWAITED_LINES = 1 << 15,
  ATOMIC_QUEUES = 4096
};

// The times at which the last few entries of a queue left it.
typedef struct {
  double *left;
  uint32_t depth, next;
} Ring;

typedef struct {
  uint64_t number;
  double filled, used;
  uint8_t sectors, dirty;
} CachedLine;

typedef struct {
  CachedLine *lines;
  uint32_t sets;
  double clock;  // counts the uses
} Cache;

typedef struct {
  uint32_t arrivals;
  double end;
} PhaseState;

typedef struct Seat Seat;

// Groups that end in order.
typedef struct {
  double ends[GROUPS], open;
  uint32_t count;
} Groups;

typedef struct {
  const uint64_t *next, *end;
  double ready;  // up to here its stalls have been charged
  double scoreboards[SCOREBOARDS], stores_left, stores_done;
  uint8_t reasons[SCOREBOARDS];
  uint32_t awaited_phase, waits_at, waits_for, number;
  double issued;  // last
  Groups copies, products;
  Seat *seat;
  struct Scheduler *scheduler;
  double *bid;  // when its scheduler should look at it
} TimedWarp;

typedef struct Scheduler {
  TimedWarp *warps[MOST_WARPS], *last;
  double bids[MOST_WARPS];
  uint32_t count;
  double now, free[UNIT_ISSUE + 1], banks[2], dispatch_free;
  Ring mio, lg;
  struct Sm *sm;
} Scheduler;

typedef struct Sm {
  double data_free, shared_free, tags_free, adu_free, constants_free, link_in_free, link_out_free, launch_free,
      bulk_free;
  double fetch_free, *code_ready;
  uint32_t *code_stamps, code_fills;
  Ring requests, misses;  // that wait for the L1's data path, and for their lines
  Cache l1;
} Sm;

// Room for one block.
struct Seat {
  Sm *sm;
  const BlockTrace *block;
  TimedWarp *warps;
  PhaseState *phases;
  uint32_t living;
  double start, end;
};

typedef struct {
  Simulation *given;
  const Machine *machine;
  Scheduler *schedulers;
  Cache l2, awaited;  // the lines that these SMs fetch, and those that they wait for while others do
  double l2_free, dram_free, launch_free, atomics_free[ATOMIC_QUEUES], atomics_busy[ATOMIC_QUEUES];
  uint32_t started;
} Gpu;

INLINE double ring_oldest(const Ring *ring) { return ring->left[ring->next]; }

INLINE void ring_push(Ring *ring, double time) {
  ring->left[ring->next] = time;
  if (++ring->next == ring->depth) ring->next = 0;
}

// Gives the time at which the work starts.
INLINE double occupy(Gpu *gpu, uint32_t unit, double *free, double arrival, double cost) {
  double start = MAX(arrival, *free);
  *free = start + cost;
  gpu->given->busy[unit] += cost;
  return start;
}
