// The state of `warpcount check`, which watches one launch on one host thread.
//
// Time is one counter for the launch, which each synchronisation advances. An access leaves a stamp in the cells that
// it touches. A warp's clock says, for each warp of its cluster, before what time that one's accesses precede its own.
#pragma once

#include <stdlib.h>

#include "../runtime/memory.h"

// From the top: the time, the warp's number in its cluster, the lane, and the instruction's slot.
typedef uint64_t Stamp;
enum { LANE_SHIFT = 16, AGENT_SHIFT = 22, TIME_SHIFT = 32 };
#define LANE_FIELD ((Stamp)(1 << AGENT_SHIFT) - (1 << LANE_SHIFT))
enum { PAGE_BYTES = 4096, RECENT_PAGES = 1024, NEAR_CHANNELS = 256, FAR_CHANNELS = 1 << 14, KEPT_RELEASES = 3 };

// What a cell remembers: its last write, its last read, and one earlier access that nothing orders before that read.
enum { WRITER, READER, RIVAL, PLANES };

// Part of one allocation. Each array is made when it is first needed.
typedef struct {
  uint64_t start, span;
  uint8_t *host;
  Stamp *planes[PLANES];
  uint8_t *original;
  uint8_t *is_blank;  // for each byte, as the launch began; null if none was
} Page;

typedef struct {
  uint32_t *clock;
  uint32_t settled;  // all of the block's accesses to shared memory before this time precede the warp's
  uint32_t barrier_site, last_store;
  uint32_t groups, committed[COPY_GROUPS];
  uint32_t poisoned_lanes, poisoned_row;  // by the shuffle that it has just begun
  uint32_t lane_clocks[LANES][LANES];
} WatchedWarp;

typedef struct {
  Stamp *planes[PLANES];          // of its shared memory
  uint32_t *local_times;          // when each word of local memory was written
  uint32_t written, written_end;  // some bytes of shared memory that all have been
  Party first_arrivals[BLOCK_BARRIERS];
} WatchedBlock;

// What a worker's cluster has done. Clocks only grow, so the next cluster takes them over as they are.
typedef struct {
  uint32_t serial, start;
  uint32_t agents, width;  // a clock has a time for each warp, one for each warp's copies, and one for other clusters
  uint32_t block_count;
  uint32_t last_heard;  // the latest signal that any of its threads has read
  bool has_released, has_fenced_device;
  uint32_t *fenced, *fenced_device;  // clocks of the accesses that some fence has followed
  uint32_t *barriers;                // for each block, a clock for each barrier and one for the warps that have exited
  uint32_t *channels;                // two clocks for each: all that was released, and that as of the last phase
  Op *first_window, *last_window;    // the ops that may read shared memory unwatched
  WatchedWarp *warps;
  WatchedBlock blocks[MAX_CLUSTER_BLOCKS];
} Watched;

// What outlives a cluster. Each release is its time and then a clock.
typedef struct {
  uint32_t origin[3], release_count;
  uint32_t *releases;
  uint32_t first_signal, last_signal;  // when it stored to a flag, fenced or not
} History;

// From this time on, that cluster ran.
typedef struct {
  uint32_t start, serial;
} Stint;

typedef struct Shadow {
  uint32_t now;
  const Worker *worker;  // the one that ran last
  Watched *watched;      // and its cluster
  uint32_t stint_start;
  struct {
    void *items;
    size_t count, room;
  } seats, histories, stints, pages;
  Page *recent[RECENT_PAGES];
  uint32_t far_channels[FAR_CHANNELS];  // the time of the last release through each
  uint32_t signals[FAR_CHANNELS];       // and of the last store to a flag
  uint16_t hazard_slots[4 * MAX_HAZARDS];
} Shadow;

// The warp that is running.
typedef struct {
  Worker *worker;
  Checker *checker;
  Shadow *shadow;
  Watched *cluster;
  WatchedWarp *warp;
  uint32_t agent;
} Actor;

INLINE uint32_t time_of(Stamp stamp) { return stamp >> TIME_SHIFT; }
INLINE uint32_t agent_of(Stamp stamp) { return (uint32_t)stamp >> AGENT_SHIFT; }
INLINE uint32_t lane_of(Stamp stamp) { return (stamp & LANE_FIELD) >> LANE_SHIFT; }
INLINE uint32_t site_of(const Checker *checker, Stamp stamp) { return checker->access_sites[(uint16_t)stamp]; }
INLINE Stamp stamp_of(const Actor *actor, const CheckRule *rule, uint32_t lane) {
  return (Stamp)actor->shadow->now << TIME_SHIFT | actor->agent << AGENT_SHIFT | lane << LANE_SHIFT | rule->slot;
}
INLINE uint64_t hashed(uint64_t number) { return (number ^ number >> 29) * 0x9E3779B97F4A7C15ull; }

// shadow.c
void *zeros_or_halt(Worker *worker, size_t bytes);
Actor actor_of(Worker *worker);
uint32_t tick(const Actor *actor);
uint32_t serial_at(const Actor *actor, uint32_t time);
History *history_of(const Actor *actor, uint32_t serial);
Page *page_at(const Actor *actor, uint64_t address);
Stamp *plane_in(Worker *worker, Page *page, int plane, uint32_t cell_shift);
void digest_lanes(Checker *checker, uint64_t address, uint32_t lanes, uint32_t size, const Row *data);
void note_global_writes(const Actor *actor, Page *page, uint64_t address, uint32_t lanes, uint32_t size,
                        const Row *data);
bool is_blank_at(const Region *region, uint64_t offset);

// runs.c
uint32_t stamp_runs(const Actor *actor, const CheckRule *rule, uint32_t lanes, uint32_t space, uint32_t size,
                    bool writes);

// hazards.c
Party party_of(const Actor *actor, uint32_t site, uint32_t lane);
void report_hazard(const Actor *actor, Hazard hazard);
void report_own_hazard(const Actor *actor, uint32_t kind, uint32_t site, uint32_t lane, uint64_t detail);

// ordering.c
bool precedes_from_afar(const Actor *actor, Stamp stamp, uint32_t serial);
bool is_read_signalled(const Actor *actor, Stamp stamp, uint32_t serial);
void signal_at(const Actor *actor, uint64_t address);
void join_lanes(const Actor *actor, uint32_t lanes);
void pass_fence(const Actor *actor, bool is_for_device);
void acquire_at(const Actor *actor, uint32_t space, uint64_t address, bool is_mbarrier);
void release_at(const Actor *actor, const CheckRule *rule, uint32_t space, uint64_t address, bool ends_phase);
