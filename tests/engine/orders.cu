// Kernels whose blocks could see each other. Up to `tickets`, threads can still share them.
#include <cassert>
#include <cstdio>

#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)
#define KERNEL extern "C" __global__ void

__device__ unsigned collatz_steps(unsigned number) {
  unsigned steps = 0;
  for (number = number % 1000 + 1; number != 1; ++steps) number = number & 1 ? 3 * number + 1 : number / 2;
  return steps;
}

KERNEL steered_in_place(unsigned *data, float *sums) { data[INDEX] = collatz_steps(data[INDEX]); }

// Neighbouring blocks share a word.
KERNEL reversed_bytes(unsigned char *data, float *sums) {
  unsigned char *row = data + 61 * blockIdx.x, other = threadIdx.x < 61 ? row[60 - threadIdx.x] : 0;
  __syncthreads();
  if (threadIdx.x < 61) row[threadIdx.x] = other + collatz_steps(INDEX);
}

KERNEL float_sums(unsigned *data, float *sums) {
  atomicAdd(&sums[data[INDEX] % 4], 1.f / (1 + collatz_steps(INDEX)));
  if (threadIdx.x == 0) atomicAdd((double *)sums + 2, 0.1 * data[INDEX]);
}

KERNEL histogram_in_place(unsigned *data, unsigned *bins) {
  data[INDEX] = collatz_steps(data[INDEX]);
  atomicAdd(&bins[data[INDEX] % 8], 1);
}

KERNEL own_tickets(unsigned *data, float *sums) {
  unsigned *own = data + blockIdx.x * blockDim.x;
  if (threadIdx.x == 0) own[0] = 1;
  __syncthreads();
  if (threadIdx.x) own[atomicAdd(own, 1)] = collatz_steps(INDEX);
}

KERNEL asserting(unsigned *data, float *sums) {
  unsigned steps = collatz_steps(INDEX);
  assert(steps < 1000);
  data[INDEX] = steps;
}

// The last block to draw a ticket adds up what all have left.
KERNEL last_block_sums(unsigned *data, unsigned *drawn) {
  __shared__ bool is_last;
  data[INDEX] = collatz_steps(INDEX);
  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) is_last = atomicAdd(drawn, 1) == gridDim.x - 1;
  __syncthreads();
  for (int block = threadIdx.x; is_last && block < gridDim.x; block += blockDim.x)
    atomicAdd(drawn + 1, ((volatile unsigned *)data)[block * blockDim.x]);
}

KERNEL running_total(unsigned *data, unsigned *total) {
  data[INDEX] = collatz_steps(INDEX);
  __syncthreads();
  if (threadIdx.x == 0) data[INDEX] = atomicAdd(total, data[INDEX + 1]);
}

KERNEL tickets(unsigned *data, unsigned *next) {
  unsigned ticket = atomicAdd(next, 1);
  data[INDEX] = collatz_steps(ticket);
}

KERNEL reads_the_first_block_late(unsigned *data, float *sums) {
  data[INDEX] = collatz_steps(INDEX) + (blockIdx.x == gridDim.x - 1 ? data[threadIdx.x] : 0);
}

KERNEL reads_the_last_block_early(unsigned *data, float *sums) {
  data[INDEX] = collatz_steps(INDEX) + (blockIdx.x == gridDim.x / 2 ? data[gridDim.x * blockDim.x - 1] : 0);
}

KERNEL reads_its_float_sum(unsigned *data, float *sums) {
  float *sum = (float *)data + blockIdx.x * blockDim.x;
  if (threadIdx.x == 0) *sum = 0;
  __syncthreads();
  atomicAdd(sum, 1.f / (1 + collatz_steps(INDEX)));
  __syncthreads();
  if (threadIdx.x) data[INDEX] = __float_as_uint(*sum);
}

KERNEL prints_late(unsigned *data, float *sums) {
  data[INDEX] += collatz_steps(INDEX);
  if (blockIdx.x % 100 == 99 && threadIdx.x == 0) printf("%d\n", blockIdx.x);
}

// Each block's warps follow a script of accesses, four words to each, with some arithmetic in between.
KERNEL scripted(unsigned *data, const uint4 *script, int length) {
  unsigned held = INDEX;
  for (int at = 0; at < length; ++at) {
    auto [kind, first, lanes, trips] = script[blockIdx.x * length + at];
    unsigned *word = data + first + threadIdx.x;
    for (int trip = 0; trip < trips; ++trip) held = held * 1664525 + trip;
    if (threadIdx.x >= lanes) continue;
    if (kind == 0) held += *word;
    if (kind == 1) *word = held;
    if (kind == 2) atomicAdd(word, held);
    if (kind == 3) held += atomicExch(word, held);
    if (kind == 4) ((unsigned char *)data)[first + threadIdx.x] = held;
  }
  data[65536 + INDEX] = held;
}
