#include <stdio.h>
#include <string.h>

constexpr int THREADS = 256, SAMPLES = 40;
constexpr int BLOCKS_PER_SM = 1;  // with 8, a thread has 32 registers, and smooth spills

__global__ void scale(float* x, float gain) {
  for (int j = 0; j < SAMPLES; j++) x[j * THREADS + threadIdx.x] *= gain;
}

// Each thread smooths one ring of samples.
__global__ void __launch_bounds__(THREADS, BLOCKS_PER_SM) smooth(float* x, int passes) {
  float ring[SAMPLES];
  for (int j = 0; j < SAMPLES; j++) ring[j] = x[j * THREADS + threadIdx.x];
#pragma unroll 1
  for (int pass = 0; pass < passes; pass++)
    for (int j = 0; j < SAMPLES; j++) ring[j] = 0.5f * (ring[j] + ring[(j + 1) % SAMPLES]);
  for (int j = 0; j < SAMPLES; j++) x[j * THREADS + threadIdx.x] = ring[j];
}

int main(int argc, char** argv) {
  float* x;
  cudaMallocManaged(&x, SAMPLES * THREADS * sizeof(float));
  for (int i = 0; i < SAMPLES * THREADS; i++) x[i] = 1;

  bool scales = argc > 1 && !strcmp(argv[1], "scale");
  if (scales) scale<<<1, THREADS>>>(x, 3);
  else smooth<<<1, THREADS>>>(x, 10);

  cudaError_t error = cudaDeviceSynchronize();
  if (error) return puts(cudaGetErrorString(error)), 1;
  return x[0] != (scales ? 3 : 1);
}
