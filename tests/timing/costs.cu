// Each has one avoidable cost, which an argument switches on.
#include <cooperative_groups.h>

#define KERNEL extern "C" __global__ void
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)

KERNEL strided(const float *in, float *out, int stride) {
  out[INDEX] = in[INDEX * stride];
}

KERNEL banked(float *out, int stride) {
  __shared__ volatile float tile[32 * 33];
  for (int i = threadIdx.x; i < 32 * 33; i += blockDim.x) tile[i] = i;
  __syncthreads();
  float sum = 0;
  for (int i = 0; i < 256; i++) sum += tile[threadIdx.x % 32 * stride + i % 32];
  out[INDEX] = sum;
}

KERNEL gathered(const int *places, const float *in, float *out) { out[INDEX] = in[places[INDEX]]; }

KERNEL tallied(int *sums, int mask) { atomicAdd(sums + (INDEX & mask), threadIdx.x); }

KERNEL bounded(const float *in, float *out, int rows) {
  if (INDEX >= rows) return;
  for (int i = 0; i < 64; i++) out[INDEX] += in[INDEX * 64 + i];
}

KERNEL across_grid(int *out) {
  out[INDEX] = 1;
  cooperative_groups::this_grid().sync();
  out[INDEX] += 1;
}

#if __CUDA_ARCH__ >= 900
KERNEL across_cluster(int *out) {
  __shared__ int own;
  auto cluster = cooperative_groups::this_cluster();
  if (threadIdx.x == 0) own = blockIdx.x;
  cluster.sync();
  out[INDEX] = *cluster.map_shared_rank(&own, cluster.block_rank() ^ 1);
  cluster.sync();
}
#endif
