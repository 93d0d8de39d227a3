// Runs a brief launch again with other arguments, and describes the course that a launch took.
#include <stdlib.h>
#include <sys/mman.h>

#include "memory.h"

void run_clusters(Worker *worker);
void free_write_logs(Region *regions, uint64_t undoes);
uint64_t collect_writes(const Region *region, const WriteLog *log, WrittenRun *runs, uint64_t capacity);

// Fewer bytes of cells are cleared sooner than they are mapped.
enum { LEAST_MAPPED_CELLS = 1 << 17, RUN_WORDS = sizeof(WrittenRun) / sizeof(uint64_t) };
#define END_OF_LIST UINT64_MAX

typedef struct {
  const Course *course;
  uint64_t size;
} Description;

INLINE void describe(Description *description, uint64_t word) {
  if (description->size < description->course->room) description->course->words[description->size] = word;
  ++description->size;
}

// Most are zero, and are left out.
INLINE void describe_entry(Description *description, uint64_t index, uint64_t value) {
  if (!value) return;
  describe(description, index);
  describe(description, value);
}

static void describe_runs(Description *description, const Region *region) {
  const Course *course = description->course;
  uint64_t start = MIN(description->size, course->room);
  uint64_t runs =
      collect_writes(region, &region->log, (WrittenRun *)&course->words[start], (course->room - start) / RUN_WORDS);
  description->size += region->log.is_incomplete ? course->room : runs * RUN_WORDS;
  describe(description, END_OF_LIST);
}

// Gives its size in bytes, or 0 if there is no room. `with_runs` adds which instruction wrote which bytes.
EXPORT uint64_t describe_course(const Worker *worker, const Course *course, uint64_t with_runs) {
  Description description = {course, 0};
  const Tracking *tracking = &worker->tracking;
  const Code *code = &worker->code;
  describe(&description, with_runs);
  describe(&description, MAX(tracking->work_finding, tracking->memory_finding * tracking->work_reads_writes));
  for (int64_t op = 0; op < code->op_count; ++op)
    for (int counter = 0; counter < COUNTERS; ++counter)
      describe_entry(&description, op * COUNTERS + counter, code->ops[op].counts[counter]);
  describe(&description, END_OF_LIST);
  for (int cause = 0; cause < MAX_CAUSES; ++cause) describe_entry(&description, cause, tracking->findings[cause]);
  describe(&description, END_OF_LIST);
  for (int64_t site = 0; tracking->has_site_taints && site < code->site_count; ++site)
    describe_entry(&description, site, tracking->site_taints[site]);
  describe(&description, END_OF_LIST);
  const Region *table = worker->memory.regions;
  for (const Region *region = table + table->next_used; region != table; region = table + region->next_used) {
    describe(&description, region->start);
    describe(&description, region->is_read | region->is_written << 1);
    if (with_runs && region->is_written) describe_runs(&description, region);
  }
  return description.size <= course->room ? description.size * sizeof(uint64_t) : 0;
}

INLINE uint64_t size_of_cells(const Region *region) {
  return ((region->span >> region->cell_shift) + 1) * sizeof(Cell);
}

static bool give_cells(Region *region) {
  uint64_t size = size_of_cells(region);
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  void *cells = size < LEAST_MAPPED_CELLS ? calloc(size, 1) : mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0);
  return (region->cells = cells == MAP_FAILED ? NULL : cells);
}

static void free_cells(Region *region) {
  if (size_of_cells(region) < LEAST_MAPPED_CELLS) free(region->cells);
  else if (region->cells) munmap(region->cells, size_of_cells(region));
}

static void start_afresh(Worker *worker, const Rerunner *rerunner) {
  Tracking *tracking = &worker->tracking, before = *tracking;
  if (before.has_site_taints) memset(before.site_taints, 0, worker->code.site_count * sizeof *before.site_taints);
  *tracking = rerunner->tracking;
  tracking->epoch = before.epoch, tracking->stores = before.stores;  // which age the cells of shared memory
  worker->work = rerunner->work;
  worker->cluster.live_blocks = worker->stray.size = 0;
  for (Op *op = worker->code.ops; op < worker->code.ops + worker->code.op_count; ++op) {
    op->window.span = 0;
    memset(op->counts, 0, sizeof op->counts);
  }
  for (uint64_t index = 0; index < rerunner->constant_count; ++index)
    memcpy(rerunner->constants[index].slot, rerunner->constants[index].source, sizeof(uint32_t));
}

// Gives the size of its course, or 0 if it did not end quietly. `end_rerun` must follow either way.
EXPORT uint64_t begin_rerun(const Rerun *rerun, const uint8_t *parameters) {
  const Rerunner *rerunner = rerun->rerunner;
  Worker *worker = rerunner->worker;
  Region *regions = worker->memory.regions;
  memcpy(rerunner->parameters, parameters, rerunner->parameter_size);
  memcpy(regions, rerun->regions, rerun->region_count * sizeof(Region));
  worker->memory.region_count = rerun->region_count;
  start_afresh(worker, rerunner);
  worker->tracking.checked_until = rerun->checked_instructions;
  for (uint64_t rest = rerun->watched; rest; rest &= rest - 1)
    if (!give_cells(&regions[lowest_bit(rest)])) return 0;
  run_clusters(worker);
  return worker->status || worker->stray.size ? 0 : describe_course(worker, &rerunner->course, false);
}

// Gives whether memory is as it should be: a launch whose log is incomplete cannot be undone.
EXPORT uint64_t end_rerun(const Rerun *rerun, uint64_t undoes) {
  Region *regions = rerun->rerunner->worker->memory.regions;
  bool is_lost = false;
  for (uint64_t row = 0; row < rerun->region_count; ++row) {
    is_lost |= undoes && regions[row].log.is_incomplete;
    if (regions[row].cells) free_cells(&regions[row]);
  }
  free_write_logs(regions, undoes);
  return !is_lost;
}
