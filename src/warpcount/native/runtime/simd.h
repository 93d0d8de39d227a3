// Host vectors, for arithmetic that compilers do not vectorise well by themselves. A row of lanes is CHUNKS of them.
#pragma once

#include "runtime.h"

// EACH_LANE(f) is a vector's elements: f(0), f(1) and so on.
#define FOUR_LANES(f, first) f(first), f(first + 1), f(first + 2), f(first + 3)
#if defined(__AVX512BW__)
#define WIDTH 16
#define EACH_LANE(f) FOUR_LANES(f, 0), FOUR_LANES(f, 4), FOUR_LANES(f, 8), FOUR_LANES(f, 12)
#elif defined(__AVX2__)
#define WIDTH 8
#define EACH_LANE(f) FOUR_LANES(f, 0), FOUR_LANES(f, 4)
#else
#define WIDTH 4
#define EACH_LANE(f) FOUR_LANES(f, 0)
#endif
#define CHUNKS (LANES / WIDTH)

typedef uint32_t Words __attribute__((vector_size(4 * WIDTH), aligned(4)));
typedef int32_t Ints __attribute__((vector_size(4 * WIDTH)));
typedef int16_t Shorts __attribute__((vector_size(4 * WIDTH)));
typedef uint16_t Halves __attribute__((vector_size(4 * WIDTH)));
typedef float Floats __attribute__((vector_size(4 * WIDTH)));

INLINE Ints all_lanes(int32_t number) { return (Ints){0} + number; }
INLINE Floats powers_of_two(Ints exponents) { return (Floats)((Words)(exponents + 127) << 23); }

// A condition is all ones or all zeros in each lane, as comparisons give it. `repeat_four` takes an aligned address.
// `widen_halves` says whether the CPU can turn FP16 into floats.
#if WIDTH == 16
#include <immintrin.h>
INLINE Ints larger(Ints a, Ints b) { return (Ints)_mm512_max_epi32((__m512i)a, (__m512i)b); }
INLINE Ints smaller(Ints a, Ints b) { return (Ints)_mm512_min_epi32((__m512i)a, (__m512i)b); }
INLINE Shorts larger_shorts(Shorts a, Shorts b) { return (Shorts)_mm512_max_epi16((__m512i)a, (__m512i)b); }
INLINE bool any_lane(Ints condition) { return _mm512_test_epi32_mask((__m512i)condition, (__m512i)condition); }
INLINE Floats repeat_four(const float *four) { return _mm512_broadcast_f32x4(_mm_load_ps(four)); }
INLINE Ints absolute(Ints a) { return (Ints)_mm512_abs_epi32((__m512i)a); }

INLINE bool widen_halves(Words pairs, Floats *lows, Floats *highs) {
  *lows = _mm512_cvtph_ps(_mm512_cvtepi32_epi16((__m512i)pairs));
  *highs = _mm512_cvtph_ps(_mm512_cvtepi32_epi16((__m512i)(pairs >> 16)));
  return true;
}
#elif WIDTH == 8
#include <immintrin.h>
INLINE Ints larger(Ints a, Ints b) { return (Ints)_mm256_max_epi32((__m256i)a, (__m256i)b); }
INLINE Ints smaller(Ints a, Ints b) { return (Ints)_mm256_min_epi32((__m256i)a, (__m256i)b); }
INLINE Shorts larger_shorts(Shorts a, Shorts b) { return (Shorts)_mm256_max_epi16((__m256i)a, (__m256i)b); }
INLINE bool any_lane(Ints condition) { return _mm256_movemask_ps((__m256)condition); }
INLINE Floats repeat_four(const float *four) { return (Floats)_mm256_broadcastsi128_si256(*(const __m128i *)four); }
INLINE Ints absolute(Ints a) { return (Ints)_mm256_abs_epi32((__m256i)a); }

INLINE bool widen_halves(Words pairs, Floats *lows, Floats *highs) {
  __m128i lows_first = _mm_setr_epi8(0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15);
  __m256i sorted =
      _mm256_permute4x64_epi64(_mm256_shuffle_epi8((__m256i)pairs, _mm256_broadcastsi128_si256(lows_first)), 0xd8);
  *lows = _mm256_cvtph_ps(_mm256_castsi256_si128(sorted));
  *highs = _mm256_cvtph_ps(_mm256_extracti128_si256(sorted, 1));
  return true;
}
#else
INLINE Ints larger(Ints a, Ints b) { return b ^ ((a ^ b) & (a > b)); }
INLINE Ints smaller(Ints a, Ints b) { return b ^ ((a ^ b) & (a < b)); }
INLINE Shorts larger_shorts(Shorts a, Shorts b) { return b ^ ((a ^ b) & (a > b)); }
INLINE bool any_lane(Ints condition) { return condition[0] | condition[1] | condition[2] | condition[3]; }
INLINE Floats repeat_four(const float *four) { return *(const Floats *)four; }
INLINE Ints absolute(Ints a) { return larger(a, -a); }
INLINE bool widen_halves(Words pairs, Floats *lows, Floats *highs) { return false; }
#endif

// Keeps the compiler from regrouping a long sum, for which it would run out of registers.
#ifdef __x86_64__
#define SETTLE(vector) __asm__("" : "+v"(vector))
#else
#define SETTLE(vector)
#endif

// Each four lanes get the words at the first one's offset. A vector that is stored whole can be loaded again at once.
INLINE Words gather_fours(uintptr_t base, const uint32_t *offsets) {
#if WIDTH == 8
  __m256i low = _mm256_castsi128_si256(_mm_loadu_si128((const __m128i *)(base + offsets[0])));
  return (Words)_mm256_inserti128_si256(low, _mm_loadu_si128((const __m128i *)(base + offsets[4])), 1);
#else
  Words words;
  for (int lane = 0; lane < WIDTH; lane += 4) memcpy((uint32_t *)&words + lane, (void *)(base + offsets[lane]), 16);
  return words;
#endif
}
