// Each thread adds COUNT neighbours. MISTAKE 1 skips the last sum, 2 writes past the end and 3 does not compile.
#ifndef MISTAKE
#define MISTAKE 0
#endif
static_assert(MISTAKE < 3, "no such mistake");

template <bool backwards>
__global__ void sums(const float *in, float *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n + (MISTAKE == 2) - (MISTAKE == 1)) return;
  float sum = 0;
  for (int k = 0; k < COUNT; k++) sum += in[i % n * COUNT + (backwards ? COUNT - 1 - k : k)];
  out[i] = sum;
}
template __global__ void sums<false>(const float *, float *, int);
template __global__ void sums<true>(const float *, float *, int);
