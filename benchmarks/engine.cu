// Kernels for engine.py that the recorded suites lack.
#include <mma.h>

#define KERNEL extern "C" __global__ void

// C = A B^T. Each warp has a tile of 32 x 32, and reads its fragments straight from global memory.
KERNEL wmma_product(const half *a, const half *b, float *c, int n) {
  using namespace nvcuda::wmma;
  int top = 32 * (blockIdx.y * blockDim.y + threadIdx.y), side = 32 * blockIdx.x;
  fragment<accumulator, 16, 16, 16, float> sums[4];
  for (auto &sum : sums) fill_fragment(sum, 0);
  for (int k = 0; k < n; k += 16) {
    fragment<matrix_a, 16, 16, 16, half, row_major> rows[2];
    fragment<matrix_b, 16, 16, 16, half, col_major> columns[2];
    for (int i = 0; i < 2; ++i) {
      load_matrix_sync(rows[i], a + (top + 16 * i) * n + k, n);
      load_matrix_sync(columns[i], b + (side + 16 * i) * n + k, n);
    }
    for (int i = 0; i < 4; ++i) mma_sync(sums[i], rows[i / 2], columns[i % 2], sums[i]);
  }
  for (int i = 0; i < 4; ++i) store_matrix_sync(c + (top + i / 2 * 16) * n + side + i % 2 * 16, sums[i], n, mem_row_major);
}

// What it has read decides its branches, and it writes the same array.
KERNEL collatz_in_place(unsigned *numbers) {
  unsigned &own = numbers[blockIdx.x * blockDim.x + threadIdx.x], steps = 0;
  for (unsigned number = own % 1000 + 1; number != 1; ++steps) number = number & 1 ? 3 * number + 1 : number / 2;
  own = steps;
}

// In thread 0 of a block of 256, the sum of the block's share.
__device__ float block_sum(const float *values, int n) {
  __shared__ float sums[256];
  float sum = 0;
  for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256) sum += __expf(values[i]);
  sums[threadIdx.x] = sum;
  for (int half = 128; half; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
  }
  return sums[0];
}

KERNEL sum_by_float_atomics(const float *values, float *total, int n) {
  float sum = block_sum(values, n);
  if (threadIdx.x == 0) atomicAdd(total, sum);
}

// The block that draws the last ticket adds up the others' sums.
KERNEL sum_in_last_block(const float *values, volatile float *sums, unsigned *tickets, int n) {
  float sum = block_sum(values, n);
  if (threadIdx.x) return;
  sums[blockIdx.x] = sum;
  __threadfence();
  if (atomicInc(tickets, gridDim.x - 1) != gridDim.x - 1) return;
  for (int block = 0; block < gridDim.x - 1; ++block) sum += sums[block];
  sums[gridDim.x] = sum;
}
