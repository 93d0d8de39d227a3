// Logs who last wrote each byte of global memory. Doubt follows byte ranges by it, and it shows when two blocks write
// one place. Where streams run side by side, a second log of the same kind has the bytes that were read.
//
// A region's map has a flag for each chunk in which anything was written, an entry for each line that one instruction
// wrote whole, and an entry for each unit of the other lines. It can also keep what each page held before, so that a
// launch can be undone. The map's own pages exist only once they are touched.
#include <stdlib.h>
#include <sys/mman.h>

#include "memory.h"

enum { LINE = 32, PAGE = 4096, CHUNK = 1 << 16, WINDOW_LINES = 128 };
enum { UNSAVED, SAVING, SAVED };

// An entry is the block's number, whether only atomics wrote it, and the writer.
typedef uint32_t Entry;
enum { WRITER_MASK = 0xFF, BY_ATOMICS = 1 << 8, BLOCK_SHIFT = 9, SEVERAL_BLOCKS_NUMBER = (1 << 23) - 1 };
#define MIXED ((Entry)WRITER_MASK)

typedef struct {
  Entry *lines, *units;
  uint8_t *chunks, *pages, *before, *end;
  uint32_t shift;
} Map;

INLINE uint64_t chunks_in(const Region *region) { return region->span / CHUNK + 1; }
INLINE uint64_t pages_in(const Region *region) { return region->span / PAGE + 1; }
INLINE uint64_t lines_in(const Region *region) { return region->span / LINE + 1; }
INLINE bool is_small(const Region *region) { return region->span <= 2 * PAGE; }

INLINE Map lay_out(const Region *region, const WriteLog *log, uintptr_t start) {
  uint32_t shift = log->unit_shift;
  uintptr_t units = start + sizeof(Entry) * lines_in(region);
  uintptr_t chunks = units + sizeof(Entry) * (lines_in(region) * LINE >> shift);
  uintptr_t pages = chunks + chunks_in(region), before = pages + pages_in(region);
  return (Map){(Entry *)start,
               (Entry *)units,
               (uint8_t *)chunks,
               (uint8_t *)pages,
               (uint8_t *)before,
               (uint8_t *)(before + region->span),
               shift};
}

INLINE Map map_of(const Region *region, const WriteLog *log) {
  return lay_out(region, log, (uintptr_t)__atomic_load_n(&log->map, __ATOMIC_ACQUIRE));
}

static void free_map(const Region *region, const WriteLog *log, uint8_t *map) {
  if (is_small(region)) free(map);
  else munmap(map, (uintptr_t)lay_out(region, log, 0).end);
}

// Several threads may get here at once.
static void make_map(const Worker *worker, Region *region, WriteLog *log) {
  note_use(worker, region);
  log->unit_shift = worker->memory.log_shift;
  uint64_t size = (uintptr_t)lay_out(region, log, 0).end;
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  uint8_t *map = is_small(region) ? calloc(size, 1) : mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0);
  if (!map || map == MAP_FAILED) log->is_incomplete = true;
  else if (!__sync_bool_compare_and_swap(&log->map, NULL, map)) free_map(region, log, map);
}

INLINE uint64_t page_size(const Region *region, uint64_t page) {
  return MIN(region->span - page * PAGE, (uint64_t)PAGE);
}

INLINE void save_page(const Region *region, const Map *map, uint64_t page) {
  while (__atomic_load_n(&map->pages[page], __ATOMIC_ACQUIRE) != SAVED) {
    if (!__sync_bool_compare_and_swap(&map->pages[page], UNSAVED, SAVING)) continue;
    memcpy(map->before + page * PAGE, region->host + page * PAGE, page_size(region, page));
    __atomic_store_n(&map->pages[page], SAVED, __ATOMIC_RELEASE);
  }
}

INLINE bool is_by_another_block(Entry old, Entry new) { return old && (old ^ new) >> BLOCK_SHIFT; }

// Atomics of several blocks go together. Anything else from another block is a conflict.
INLINE bool conflicts(Entry old, Entry new) { return is_by_another_block(old, new) && !(old & new & BY_ATOMICS); }

INLINE Entry merged(Entry old, Entry new) {
  if (!old || !(new & BY_ATOMICS)) return new;
  if (is_by_another_block(old, new)) return new | (Entry)SEVERAL_BLOCKS_NUMBER << BLOCK_SHIFT;
  return (new & ~BY_ATOMICS) | (old & BY_ATOMICS);
}

// A mask of the accesses of `1 << size_shift` bytes that reach into bytes [first, end) of a run.
INLINE uint32_t accesses_at(uint64_t first, uint64_t end, uint32_t size_shift) {
  return (uint32_t)((2ull << ((end - 1) >> size_shift)) - (1ull << (first >> size_shift)));
}

// The usual case, in vector code.
INLINE bool claim_if_unwritten(Entry *units, uint64_t count, Entry entry) {
  Entry any = 0;
  for (uint64_t unit = 0; unit < count; ++unit) any |= units[unit];
  for (uint64_t unit = 0; !any && unit < count; ++unit) units[unit] = entry;
  return !any;
}

// Two lines at once, since an atomic instruction takes longer than all the rest.
INLINE bool claim_pair_if_unwritten(Entry *lines, Entry entry) {
  return !((uintptr_t)lines % 8) && !*(uint64_t *)lines &&
         __sync_bool_compare_and_swap((uint64_t *)lines, 0, (uint64_t)entry << 32 | entry);
}

// Bytes [at, end) are part of a line. Gives the conflicts as `log_run` does, for a run from `start`.
static uint32_t log_units(const Map *map, uint64_t start, uint64_t at, uint64_t end, uint32_t size_shift, Entry entry) {
  Entry *line = &map->lines[at / LINE], old = *line;
  uint32_t conflicting = 0;
  if (old != MIXED) {
    for (uint64_t unit = 0; old && unit < (uint64_t)LINE >> map->shift; ++unit)
      map->units[(at / LINE * LINE >> map->shift) + unit] = old;
    *line = MIXED;
  }
  if (claim_if_unwritten(&map->units[at >> map->shift], (end - at + (1 << map->shift) - 1) >> map->shift, entry))
    return 0;
  for (uint64_t byte = at; byte < end; byte += 1 << map->shift) {
    Entry *unit = &map->units[byte >> map->shift], was = *unit, now = merged(was, entry);
    if (conflicts(was, entry)) conflicting |= accesses_at(byte - start, byte - start + 1, size_shift);
    if (was != now) *unit = now;
  }
  return conflicting;
}

INLINE void note_page(const Worker *worker, const Region *region, const WriteLog *log, const Map *map, uint64_t at) {
  if (worker->memory.keeps_undo && log == &region->log) save_page(region, map, at / PAGE);
  if (map->chunks[at / CHUNK]) return;
  map->chunks[at / CHUNK] = true;
  // To read a new page first would cost a second fault, which interrupts all the other threads.
  for (uint64_t byte = at / CHUNK * CHUNK; byte < MIN(at / CHUNK * CHUNK + CHUNK, region->span); byte += CHUNK / 2)
    __atomic_fetch_or(&map->lines[byte / LINE], 0, __ATOMIC_RELAXED);
}

// Gives a mask of the run's accesses that conflict with an earlier write. It is shorter than a page.
static uint32_t log_run(Worker *worker, Region *region, WriteLog *log, uint64_t start, uint64_t end,
                        uint32_t size_shift, Entry entry) {
  if (!log->map && !log->is_incomplete) make_map(worker, region, log);
  Map map = map_of(region, log);
  if (!map.lines) return 0;
  note_page(worker, region, log, &map, start);
  note_page(worker, region, log, &map, end - 1);
  uint32_t conflicting = 0;
  for (uint64_t at = start, part; at < end; at += part) {
    Entry *line = &map.lines[at / LINE], old = *line;
    part = MIN(end - at, LINE - at % LINE);
    if (old == entry) continue;
    if (part < LINE || old == MIXED) {
      conflicting |= log_units(&map, start, at, at + part, size_shift, entry);
    } else if (end - at >= 2 * LINE && claim_pair_if_unwritten(line, entry)) {
      part = 2 * LINE;
    } else {
      old = __atomic_exchange_n(line, merged(old, entry), __ATOMIC_RELAXED);
      if (old == MIXED || conflicts(old, entry)) conflicting |= accesses_at(at - start, at + part - start, size_shift);
    }
  }
  return conflicting;
}

// Gives the lanes that conflict with an earlier write.
INLINE uint32_t log_access(Worker *worker, uint32_t lanes, uint32_t space, uint32_t size, int intent, Entry entry) {
  uint32_t conflicting = 0;
  for (Runs runs = runs_of(worker, lanes, size); next_run(worker, &runs, space, size);) {
    WriteLog *log = intent == READS ? &runs.region->read_log : &runs.region->log;
    conflicting |= log_run(worker, runs.region, log, runs.start, runs.end, lowest_bit(size), entry) << runs.first_lane;
  }
  return conflicting;
}

// The lanes are about to write. Gives those that write where another block has.
uint32_t log_lanes(Worker *worker, const Op *op, uint32_t lanes, uint32_t space, uint32_t size, bool is_atomic) {
  Entry block = worker->turn.block->number % (SEVERAL_BLOCKS_NUMBER - 1) + 1;
  Entry entry = block << BLOCK_SHIFT | is_atomic * BY_ATOMICS | worker->code.writers[op->site];
  return log_access(worker, lanes, space, size, WRITES, entry);
}

void log_read_lanes(Worker *worker, Op *op, uint32_t lanes, uint32_t space, uint32_t size) {
  if (!worker->status) log_access(worker, lanes, space, size, READS, 1);
  op->window.span = 0;  // so that the handler cannot load by itself
}

// Whether the launch has written all the bytes of an access.
bool is_logged(const Region *region, uint64_t offset, uint32_t size) {
  Map map = map_of(region, &region->log);
  for (uint64_t at = offset; map.lines && at < offset + size; ++at) {
    Entry line = map.lines[at / LINE];
    if (!(line == MIXED ? map.units[at >> map.shift] : line)) return false;
  }
  return map.lines;
}

static bool is_whole(const Map *map, uint64_t line) {
  for (uint64_t at = line * LINE; map->lines[line] == MIXED && at < (line + 1) * LINE; at += 1 << map->shift)
    if (!map->units[at >> map->shift]) return false;
  return map->lines[line];
}

// Some lines, from the one that holds an offset on, that the launch has written whole. They may be none.
void logged_lines_from(const Region *region, uint64_t offset, uint64_t *first, uint64_t *end) {
  Map map = map_of(region, &region->log);
  uint64_t low = offset / LINE, high = low;
  while (high < lines_in(region) && high - low < WINDOW_LINES && is_whole(&map, high)) ++high;
  *first = low * LINE;
  *end = MIN(high * LINE, region->span);
}

typedef struct {
  WrittenRun *runs, last;
  uint64_t capacity, count;
} Collector;

INLINE void collect(Collector *collector, uint64_t start, uint64_t size, Entry entry) {
  if (!entry) return;
  if (collector->last.end == start && collector->last.writer == (entry & WRITER_MASK)) {
    collector->last.end += size;
  } else {
    collector->last = (WrittenRun){start, start + size, entry & WRITER_MASK};
    ++collector->count;
  }
  if (collector->count <= collector->capacity) collector->runs[collector->count - 1] = collector->last;
}

// Gives the number of runs that the region has, and stores as many as fit, in order.
EXPORT uint64_t collect_writes(const Region *region, const WriteLog *log, WrittenRun *runs, uint64_t capacity) {
  Collector collector = {.runs = runs, .capacity = capacity};
  Map map = map_of(region, log);
  for (uint64_t chunk = 0; map.lines && chunk < chunks_in(region); ++chunk) {
    uint64_t end = map.chunks[chunk] ? MIN((chunk + 1) * (CHUNK / LINE), lines_in(region)) : 0;
    for (uint64_t line = chunk * (CHUNK / LINE); line < end; ++line) {
      if (map.lines[line] != MIXED) collect(&collector, line * LINE, LINE, map.lines[line]);
      for (uint64_t at = line * LINE; map.lines[line] == MIXED && at < (line + 1) * LINE; at += 1 << map.shift)
        collect(&collector, at, MIN(1ull << map.shift, region->span - at), map.units[at >> map.shift]);
    }
  }
  return collector.count;
}

// With `undoes`, it first puts back the pages that were saved.
EXPORT void free_write_logs(Region *regions, uint64_t undoes) {
  for (Region *region = regions + regions->next_used; region != regions; region = regions + region->next_used) {
    Map map = map_of(region, &region->log);
    for (uint64_t page = 0; undoes && map.lines && page < pages_in(region); ++page)
      if (map.pages[page] == SAVED)
        memcpy(region->host + page * PAGE, map.before + page * PAGE, page_size(region, page));
    if (region->log.map) free_map(region, &region->log, region->log.map);
    if (region->read_log.map) free_map(region, &region->read_log, region->read_log.map);
    region->log.map = region->read_log.map = NULL;
  }
}
