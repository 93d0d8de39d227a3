// The words of a warp's trace: an entry for each instruction, then the lines that it touches, then perhaps its phase.
#pragma once
#include "../runtime/runtime.h"

// A cache line is as long as a row of shared memory's banks.
enum { SECTOR_SHIFT = 5, LINE_SHIFT = 7, BANKS = 32, LINE_SECTORS = 4, ALL_SECTORS = 15, MOST_LINES = 0x3FFF };

typedef union {
  uint64_t word;
  struct {
    uint64_t site : 32, lines : 14, wavefronts : 8, ideal_wavefronts : 6;
    uint64_t is_skipped : 1, has_phase : 1, is_local : 1;
  };
} Issued;

// A local line's number counts the words of a thread's stack, since the lanes' words lie side by side.
typedef union {
  uint64_t word;
  struct {
    uint64_t sectors : 4, partial_sectors : 4;
    uint64_t passes : 8;   // of the L2's atomic unit, which takes a sector's different words at once
    uint64_t repeats : 6;  // the most atomics on one word; of any other access, where in the line its first lane lies
    uint64_t number : 42;
  };
} Line;

// DRAM moves two sectors at a time. This gives the first of each pair.
INLINE uint32_t halves_of(uint32_t sectors) { return (sectors | sectors >> 1) & 5; }

INLINE uint64_t scrambled(uint64_t number) {
  number *= 0x9E3779B97F4A7C15;
  return (number ^ number >> 29) * 0xBF58476D1CE4E5B9;
}
