// Kernels with one flaw each. With MENDED they follow the advice.
#define KERNEL template <bool MENDED> __global__ void
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)

KERNEL doubles(float *x) {
  float value = x[INDEX];
  for (int k = 0; k < 64; ++k)
    value = MENDED ? value * 0.3f + 0.1f : value * 0.3 + 0.1;
  x[INDEX] = value;
}

KERNEL quotients(float *x) {
  float value = x[INDEX], sum = 0;
#pragma unroll 1
  for (int k = 1; k < 64; ++k)
    sum += MENDED ? __fdividef(value, value + k) : value / (value + k);
  x[INDEX] = sum;
}

template <bool MENDED, class Whole = unsigned> __global__ void remainders(Whole *x, Whole modulus) {
  Whole value = INDEX;
#pragma unroll 1
  for (int k = 0; k < 64; ++k)
    value = (value * 5 + k) % (MENDED ? 1000 : modulus);
  x[INDEX] = value;
}

KERNEL branches(float *x) {
  float value = x[INDEX];
  if ((MENDED ? threadIdx.x / 32 : threadIdx.x) % 2)
    for (int k = 0; k < 256; ++k) value = value * value + 1;
  else
    for (int k = 0; k < 256; ++k) value = value * 3 - 2;
  x[INDEX] = value;
}

KERNEL __launch_bounds__(256, MENDED ? 1 : 8) crowded(float *x, int steps) {
  float held[40];
  for (int j = 0; j < 40; ++j) held[j] = x[INDEX + j * 262144];
#pragma unroll 1
  for (int k = 0; k < steps; ++k)
    for (int j = 0; j < 40; ++j) held[j] += held[(j + 7) % 40];
  for (int j = 0; j < 40; ++j) x[INDEX + j * 262144] = held[j];
}

KERNEL indexed(float *x, int steps) {
  float bins[16] = {};
#pragma unroll 16
  for (int k = 0; k < steps; ++k) bins[(MENDED ? k : k + threadIdx.x) % 16] += k;
  for (int j = 0; j < 16; ++j) x[INDEX + j * 262144] = bins[j];
}

__device__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
__global__ void recursive(int *x, int n) { x[INDEX] = fibonacci(n); }

// Neither has a flaw: one sums in double on purpose, and the other's division hides behind its loads.
__global__ void careful_sum(const float *x, float *sums, int n) {
  double sum = 0;
  for (int k = 0; k < n; ++k) sum += x[INDEX + k * 262144];
  sums[INDEX] = sum * 0.5;
}
__global__ void wrapped(const float *in, float *out, int n) { out[INDEX] = in[INDEX % n]; }

template <int PAD> __global__ void transposed(const float *in, float *out, int n) {
  __shared__ float tile[32][32 + PAD];
  int x = threadIdx.x, left = blockIdx.x * 32, top = blockIdx.y * 32;
  for (int y = threadIdx.y; y < 32; y += 8) tile[y][x] = in[(top + y) * n + left + x];
  __syncthreads();
  for (int y = threadIdx.y; y < 32; y += 8) out[(left + y) * n + top + x] = tile[x][y];
}
template __global__ void transposed<0>(const float *, float *, int);
template __global__ void transposed<1>(const float *, float *, int);

#define BOTH(kernel, ...) template __global__ void kernel<false>(__VA_ARGS__); template __global__ void kernel<true>(__VA_ARGS__);
BOTH(doubles, float *) BOTH(quotients, float *) BOTH(remainders, unsigned *, unsigned) BOTH(branches, float *)
BOTH(crowded, float *, int) BOTH(indexed, float *, int)
template __global__ void remainders<false, long long>(long long *, long long);
