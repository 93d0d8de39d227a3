// The sums of Hopper's tensor cores. `MatrixProduct` in ir/operations.py says what they are.
#include <math.h>

#include "simd.h"

enum { QUARTERS = 4, SUMS = 4, MAX_SLICES = 4, MAX_ELEMENTS = 16 };
enum { ROW_OF_C = 0, ROW_OF_KEPT = 4, ROW_OF_A = 5 };

// Exponents that no number has. A sum of two still tells whether one of them was there.
enum { EXPONENT_OF_ZERO = -1000, EXPONENT_OF_SPECIAL = 4000, ONLY_ZEROS = -500 };

// While the largest term's exponent lies between these, floats hold all that matters to a sum.
enum { LOWEST_IN_FLOATS = -100, HIGHEST_IN_FLOATS = 120 };

// Terms are never aligned to an exponent more than this far below that of the sum's subnormals.
enum { GUARD_BITS = 7 };

// The elements that a chunk of lanes has of one row of A or one column of B. Exponents come two to a lane.
typedef struct {
  Floats numbers[MAX_ELEMENTS];
  Shorts exponents[MAX_ELEMENTS / 2];
} Factors;

typedef enum { NUMBERS, EXPONENTS } Part;

typedef struct {
  uint32_t type_of_a, type_of_b;
  int slices;
  int elements;           // that a lane has of each row or column
  int32_t fraction_bits;  // of the terms, once they are aligned
  int32_t least_of_c;     // the exponent of its subnormals
  uint32_t result_mask;
  uint32_t sticky;  // 1 if results are rounded to odd
} Format;

typedef struct {
  Factors rows[2][CHUNKS];  // each lane's two of A
  Factors columns[CHUNKS];
  uint32_t b[MAX_SLICES][LANES];  // the words of the columns, in the order of `place_in_b`
} Product;

// A chunk of one of the four sums, on its way.
typedef struct {
  Ints of_products;  // their largest exponent
  Ints shift;        // in a float's exponent field: what turns its terms into whole numbers
  Ints total;        // of those
  Ints is_left;      // negative in the lanes that `sum_slowly` must do
} Sum;

#ifdef __SANITIZE_ADDRESS__  // so much code would take minutes to build
#define UNROLLED
#define COPIES_COMMON_PRODUCTS false
#else
#define UNROLLED _Pragma("GCC unroll 8")
#define COPIES_COMMON_PRODUCTS true
#endif
#define FOR_FOUR(index) UNROLLED for (int index = 0; index < 4; ++index)

// Where the lanes of any row find what a quarter has of their first or second column of B: in four places from here.
INLINE int place_in_b(int column, int quarter) { return QUARTERS * (QUARTERS * column + quarter); }

// It transposes the 4 x 4 words of each column.
INLINE void reorder_b(const uint32_t *words, uint32_t *reordered) {
  typedef uint32_t Four __attribute__((vector_size(16), aligned(4)));
  UNROLLED for (int column = 0; column < 2; ++column) {
    const Four *given = (const Four *)words + column;
    UNROLLED for (int quarter = 0; quarter < QUARTERS; quarter += 2) {
      Four low = {given[0][quarter], given[2][quarter], given[0][quarter + 1], given[2][quarter + 1]};
      Four high = {given[4][quarter], given[6][quarter], given[4][quarter + 1], given[6][quarter + 1]};
      SETTLE(low);
      SETTLE(high);
      *(Four *)(reordered + place_in_b(column, quarter)) = (Four){low[0], low[1], high[0], high[1]};
      *(Four *)(reordered + place_in_b(column, quarter + 1)) = (Four){low[2], low[3], high[2], high[3]};
    }
  }
}

INLINE int32_t bias_of(int exponent_bits) { return (1 << (exponent_bits - 1)) - 1; }

// Of the number at the top of each word. In a format with a narrow exponent, an infinity may become a finite power of
// two, and a NaN then becomes another finite number.
INLINE Floats number_in(Words on_top, int exponent_bits, int fraction_bits) {
  if (exponent_bits == 8) return (Floats)(on_top & ~0u << (23 - fraction_bits));
  const int32_t bias = bias_of(exponent_bits), ones = (1 << (exponent_bits + fraction_bits)) - 1;
  Ints doubled = ((Ints)(on_top >> (8 - exponent_bits)) & ones << (23 - fraction_bits)) + ((128 - bias) << 23);
  Ints size = smaller(doubled - (1 << 23), (Ints)((Floats)doubled - powers_of_two(all_lanes(1 - bias))));
  return (Floats)(size | (Ints)(on_top & 0x80000000));
}

// Of the number at the top of each half. Subnormals have their format's least.
INLINE Shorts exponents_in(Halves on_top, int exponent_bits) {
  const int16_t shift = 15 - exponent_bits, first_special = exponent_bits == 4 ? 0x7f00 : 0x7fff >> shift << shift;
  Shorts magnitude = (Shorts)(on_top & 0x7fff);
  Shorts unusual =
      ((magnitude == 0) & EXPONENT_OF_ZERO) | ((magnitude > (int16_t)(first_special - 1)) & EXPONENT_OF_SPECIAL);
  return larger_shorts(magnitude >> shift, (Shorts){0} + 1) - (int16_t)bias_of(exponent_bits) + unusual;
}

// The two low bytes, each at the top of a half.
INLINE Words spread_bytes(Words word) { return (word & 0xff) << 8 | word >> 8 << 24; }

// The top half of a TF32, which is zero only if all of it is.
INLINE Words top_of_tf32(Words word) { return word >> 16 | ((Words)((word & 0xe000) != 0) & 1); }

// Takes a row of words for each slice, `stride` rows apart, and fills a part of CHUNKS factors. TF32 pairs two slices.
// With the numbers it gives the exponents of the largest.
INLINE Shorts unpack_as(Factors *restrict factors, Part part, const uint32_t *rows, int stride, int slices, int bits,
                        int exponent_bits, int fraction_bits) {
  const int in_word = 32 / bits;
  Shorts largest = {0};
  for (int pair = 0; 2 * pair < slices * in_word; ++pair) {
    int first = 2 * pair, second = MIN(first + 1, slices * in_word - 1);
    const Words *low_words = (const Words *)(rows + first / in_word * stride * LANES);
    const Words *high_words = (const Words *)(rows + second / in_word * stride * LANES);
    UNROLLED for (int chunk = 0; chunk < CHUNKS; ++chunk) {
      Floats *numbers = factors[chunk].numbers + first;
      Words both = low_words[chunk];
      if (bits == 8) both = spread_bytes(both >> 16 * (pair & 1));
      if (bits == 32) both = top_of_tf32(both) | top_of_tf32(high_words[chunk]) << 16;
      largest = larger_shorts(largest, (Shorts)both & 0x7fff);
      if (part == EXPONENTS) {
        factors[chunk].exponents[pair] = exponents_in((Halves)both, exponent_bits);
      } else if (exponent_bits != 5 || !widen_halves(both, numbers, numbers + 1)) {
        numbers[0] = number_in(bits == 32 ? low_words[chunk] : both << 16, exponent_bits, fraction_bits);
        numbers[1] = number_in(bits == 32 ? high_words[chunk] : both, exponent_bits, fraction_bits);
      }
    }
  }
  return exponents_in((Halves)largest, exponent_bits);
}

INLINE Shorts unpack_rows(Factors *factors, Part part, const uint32_t *rows, int stride, int slices, uint32_t type) {
  if (type == FACTOR_F16) return unpack_as(factors, part, rows, stride, slices, 16, 5, 10);
  if (type == FACTOR_BF16) return unpack_as(factors, part, rows, stride, slices, 16, 8, 7);
  if (type == FACTOR_TF32) return unpack_as(factors, part, rows, stride, slices, 32, 8, 10);
  if (type == FACTOR_E4M3) return unpack_as(factors, part, rows, stride, slices, 8, 4, 3);
  return unpack_as(factors, part, rows, stride, slices, 8, 5, 2);
}

INLINE int16_t largest_of(Shorts shorts) {
  int16_t largest = INT16_MIN;
  for (int index = 0; index < 2 * WIDTH; ++index) largest = MAX(largest, shorts[index]);
  return largest;
}

// Gives an exponent that no product's exceeds.
INLINE int32_t unpack(Product *product, Format format, Part part, const Scratch *scratch) {
  Shorts of_a = (Shorts){0} + EXPONENT_OF_ZERO;
  UNROLLED for (int row = 0; row < 2; ++row) of_a = larger_shorts(
      of_a,
      unpack_rows(product->rows[row], part, scratch->arguments[ROW_OF_A + row], 2, format.slices, format.type_of_a));
  return largest_of(of_a) +
         largest_of(unpack_rows(product->columns, part, *product->b, 1, format.slices, format.type_of_b));
}

INLINE Floats from_quarter(Floats vector, int quarter) {
#define SOURCE(lane) vector[(lane) / QUARTERS * QUARTERS + quarter]
  return (Floats){EACH_LANE(SOURCE)};
#undef SOURCE
}

INLINE Ints exponents_of_c(Format format, Floats c) {
  Ints magnitude = (Ints)c & 0x7fffffff;
  return larger((magnitude >> 23) - 127, all_lanes(format.least_of_c)) + ((magnitude == 0) & EXPONENT_OF_ZERO);
}

INLINE Floats c_in(const Scratch *scratch, int sum, int chunk) {
  return (Floats)((const Words *)scratch->arguments[ROW_OF_C + sum])[chunk];
}

INLINE Floats scale_of(Ints shift) { return (Floats)(shift + (127 << 23)); }

INLINE void find_largest(const Product *product, Format format, int chunk, Sum *sums) {
  Shorts pairs[SUMS] = {0};
  UNROLLED for (int pair = 0; 2 * pair < format.elements; ++pair) FOR_FOUR(quarter) FOR_FOUR(sum) {
    Shorts of_a = (Shorts)from_quarter((Floats)product->rows[sum / 2][chunk].exponents[pair], quarter);
    int place = place_in_b(sum % 2, quarter);
    Shorts of_b = (Shorts)repeat_four((const float *)&product->columns[place / WIDTH].exponents[pair] + place % WIDTH);
    pairs[sum] = pair || quarter ? larger_shorts(pairs[sum], of_a + of_b) : of_a + of_b;
    SETTLE(pairs[sum]);
  }
  FOR_FOUR(sum) sums[sum].of_products = (Ints)larger_shorts(pairs[sum], (Shorts)((Words)pairs[sum] << 16)) >> 16;
}

// Gives false unless the terms of every sum are shifted left, and aligned to an exponent of at least `least`.
INLINE bool align_usual_sums(Format format, const Scratch *scratch, bool by_c_alone, int32_t least,
                             Sum sums[CHUNKS][SUMS]) {
  Ints lowest = all_lanes(INT32_MAX), highest = all_lanes(0);
  for (int chunk = 0; chunk < CHUNKS; ++chunk) FOR_FOUR(index) {
      Sum *sum = &sums[chunk][index];
      Ints biased = (Ints)c_in(scratch, index, chunk) & 0x7f800000;
      if (!by_c_alone)
        biased = larger(biased, smaller(larger(sum->of_products + 127, all_lanes(0)), all_lanes(255)) << 23);
      lowest = smaller(lowest, biased);
      highest = larger(highest, biased);
      sum->shift = ((127 + format.fraction_bits) << 23) - biased;
      sum->is_left = all_lanes(0);
    }
  least = MAX(least, MAX(LOWEST_IN_FLOATS, format.least_of_c));
  return !any_lane((lowest >> 23 < least + 127) | (highest >> 23 > format.fraction_bits + 127));
}

INLINE void align_any_sums(Format format, const Scratch *scratch, Sum sums[CHUNKS][SUMS]) {
  const int32_t lowest = MAX(LOWEST_IN_FLOATS, format.least_of_c - GUARD_BITS);
  for (int chunk = 0; chunk < CHUNKS; ++chunk) FOR_FOUR(index) {
      Sum *sum = &sums[chunk][index];
      Ints largest = larger(sum->of_products, exponents_of_c(format, c_in(scratch, index, chunk)));
      Ints bounded = smaller(larger(largest, all_lanes(lowest)), all_lanes(HIGHEST_IN_FLOATS));
      sum->shift = (format.fraction_bits - bounded) << 23;
      sum->is_left = (bounded != largest) & (largest > ONLY_ZEROS);
    }
}

INLINE void add_to_sum(Sum *sum, Ints part) {
  Ints total = sum->total + part;
  sum->is_left |= (total ^ sum->total) & (total ^ part);
  sum->total = total;
}

// Of up to four elements, whose sum 32 bits can hold. A shift to the left is quicker as an addition to the exponent,
// which leaves a zero or subnormal below 1.
INLINE void add_products(const Product *product, int chunk, int first, int end, bool shifts_left, Sum *sums) {
  Ints parts[SUMS] = {0};
  UNROLLED for (int element = first; element < end; ++element) FOR_FOUR(quarter) FOR_FOUR(sum) {
    Floats of_a = from_quarter(product->rows[sum / 2][chunk].numbers[element], quarter);
    int place = place_in_b(sum % 2, quarter);
    Floats term = of_a * repeat_four((const float *)&product->columns[place / WIDTH].numbers[element] + place % WIDTH);
    term = shifts_left ? (Floats)((Ints)term + sums[sum].shift) : term * scale_of(sums[sum].shift);
    parts[sum] += __builtin_convertvector(term, Ints);
    SETTLE(parts[sum]);
  }
  FOR_FOUR(sum) {
    if (first) add_to_sum(&sums[sum], parts[sum]);
    else sums[sum].total = parts[sum];
  }
}

INLINE void add_all_products(const Product *product, Format format, bool shifts_left, Sum sums[CHUNKS][SUMS]) {
  for (int chunk = 0; chunk < CHUNKS; ++chunk)
    for (int first = 0; first < format.elements; first += 4)
      add_products(product, chunk, first, MIN(first + 4, format.elements), shifts_left, sums[chunk]);
}

// Adds C, and gives the result's bits.
INLINE Words finish_sum(Format format, Sum *sum, Floats c) {
  add_to_sum(sum, __builtin_convertvector(c * scale_of(sum->shift), Ints));
  Ints size = absolute(sum->total);
  Floats nearest = __builtin_convertvector(size, Floats);
  Ints rounded = __builtin_convertvector(nearest, Ints);
  Words truncated = (Words)(nearest * scale_of(-sum->shift)) + (Words)(rounded > size);
  sum->is_left |= rounded;
  Words sticky = (Words)(rounded != size) & format.sticky;
  return (truncated & format.result_mask) | sticky | ((Words)sum->total & 0x80000000);
}

// Adds its exponent to `exponent`.
static double factor_at(const Factors *factors, int element, int lane, int *exponent) {
  int own = factors->exponents[element / 2][2 * lane + element % 2], unused;
  double number = factors->numbers[element][lane];
  *exponent += own;
  if (own < EXPONENT_OF_SPECIAL) return number;
  return isinf(number) || fabs(frexp(number, &unused)) == 0.5 ? number * INFINITY : NAN;
}

// One sum of any terms, infinities and NaNs included.
static uint32_t sum_slowly(const Product *product, Format format, int chunk, Words kept, int sum, int lane, Floats c) {
  double terms[1 + QUARTERS * MAX_ELEMENTS];
  int count = 1, largest = exponents_of_c(format, c)[lane];
  terms[0] = c[lane];
  for (int element = 0; element < format.elements; ++element)
    for (int quarter = 0; quarter < QUARTERS; ++quarter) {
      int holder = lane / QUARTERS * QUARTERS + quarter, exponent = 0;
      if (!has_bit(kept[holder], sum / 2 * MAX_ELEMENTS + element)) continue;
      int place = place_in_b(sum % 2, quarter) + lane % QUARTERS;
      double of_a = factor_at(&product->rows[sum / 2][chunk], element, holder, &exponent);
      terms[count++] = of_a * factor_at(&product->columns[place / WIDTH], element, place % WIDTH, &exponent);
      largest = MAX(largest, exponent);
    }
  double scale = ldexp(1, format.fraction_bits - MIN(MAX(largest, format.least_of_c - GUARD_BITS), -ONLY_ZEROS)),
         total = 0;
  while (count--) total += trunc(terms[count] * scale);
  total /= scale;
  if (isnan(total)) return 0x7fffffff;
  uint32_t sign = total < 0 ? 0x80000000 : 0, bits;
  double size = fabs(total);
  if (size >= 0x1p128) return sign | 0x7f800000;
  float nearest = (float)size;
  memcpy(&bits, &nearest, sizeof bits);
  bits = ((bits - (nearest > size)) & format.result_mask) | (nearest != size ? format.sticky : 0);
  return bits ? sign | bits : 0;
}

static void sum_left_lanes(Product *product, Format format, Scratch *scratch, Sum sums[CHUNKS][SUMS]) {
  unpack(product, format, EXPONENTS, scratch);
  for (int chunk = 0; chunk < CHUNKS; ++chunk) {
    Words kept = ((Words *)scratch->arguments[ROW_OF_KEPT])[chunk];
    for (int sum = 0; sum < SUMS; ++sum)
      for (int lane = 0; lane < WIDTH; ++lane)
        if (sums[chunk][sum].is_left[lane] < 0)
          scratch->results[sum][WIDTH * chunk + lane] =
              sum_slowly(product, format, chunk, kept, sum, lane, c_in(scratch, sum, chunk));
  }
}

// Each stage goes over all the chunks, so that the CPU has work that does not wait for the last result.
INLINE void multiply(Scratch *scratch, uint32_t type_of_a, uint32_t type_of_b, int slices, uint32_t fraction_bits,
                     bool has_half_sums) {
  Format format = {.type_of_a = type_of_a,
                   .type_of_b = type_of_b,
                   .slices = slices,
                   .elements = slices * (type_of_a == FACTOR_TF32   ? 1
                                         : type_of_a >= FACTOR_E4M3 ? 4
                                                                    : 2),
                   .fraction_bits = fraction_bits,
                   .least_of_c = has_half_sums ? -14 : -126,
                   .result_mask = has_half_sums ? ~0u : ~0u << (23 - MIN(fraction_bits, 23)),
                   .sticky = has_half_sums};
  Product product;
  Sum sums[CHUNKS][SUMS];
  for (int slice = 0; slice < slices; ++slice)
    reorder_b(scratch->arguments[ROW_OF_A + 2 * slices + slice], product.b[slice]);
  // Once a sum has grown past its products, their exponents do not matter.
  bool shifts_left = align_usual_sums(format, scratch, true, unpack(&product, format, NUMBERS, scratch), sums);
  if (!shifts_left) {
    unpack(&product, format, EXPONENTS, scratch);
    for (int chunk = 0; chunk < CHUNKS; ++chunk) find_largest(&product, format, chunk, sums[chunk]);
    shifts_left = align_usual_sums(format, scratch, false, LOWEST_IN_FLOATS, sums);
  }
  if (shifts_left) {
    add_all_products(&product, format, true, sums);
  } else {
    align_any_sums(format, scratch, sums);
    add_all_products(&product, format, false, sums);
  }
  Ints any_left = {0};
  for (int chunk = 0; chunk < CHUNKS; ++chunk) FOR_FOUR(sum) {
      ((Words *)scratch->results[sum])[chunk] = finish_sum(format, &sums[chunk][sum], c_in(scratch, sum, chunk));
      any_left |= sums[chunk][sum].is_left;
    }
  if (any_lane(any_left < 0)) sum_left_lanes(&product, format, scratch, sums);
}

// The commonest products get a copy of their own, in which all of the format is constant.
ROUTINE(matrix_product, uint32_t type_of_a, uint32_t type_of_b, uint32_t slices, uint32_t fraction_bits,
        uint32_t has_half_sums) {
  bool is_common = COPIES_COMMON_PRODUCTS && slices == 2 && fraction_bits == 25 && !has_half_sums;
  if (is_common && type_of_a == FACTOR_F16) multiply(&worker->scratch, FACTOR_F16, FACTOR_F16, 2, 25, false);
  else if (is_common && type_of_a == FACTOR_BF16) multiply(&worker->scratch, FACTOR_BF16, FACTOR_BF16, 2, 25, false);
  else if (is_common && type_of_a == FACTOR_TF32) multiply(&worker->scratch, FACTOR_TF32, FACTOR_TF32, 2, 25, false);
  else multiply(&worker->scratch, type_of_a, type_of_b, slices, fraction_bits, has_half_sums);
}
