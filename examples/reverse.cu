// Reverses an array through shared memory. It lacks a barrier, and never frees its buffer.
#include <cstdio>

__global__ void reverse(int *values) {
  __shared__ int tile[256];
  tile[threadIdx.x] = values[threadIdx.x];
  values[threadIdx.x] = tile[255 - threadIdx.x];
}

int main() {
  int *values;
  cudaMallocManaged(&values, 256 * sizeof(int));
  for (int i = 0; i < 256; i++) values[i] = i;
  reverse<<<1, 256>>>(values);
  cudaDeviceSynchronize();
  printf("%d\n", values[255]);
}
