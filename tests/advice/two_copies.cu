// Two kernels add one to each element of a matrix. The second walks down its columns.
#include <cstdio>

__global__ void by_row(int *x) { x[blockIdx.x * 512 + threadIdx.x] += 1; }
__global__ void by_column(int *x) { x[threadIdx.x * 1024 + blockIdx.x] += 1; }

int main() {
  int *x, sum = 0;
  cudaMallocManaged(&x, 4 << 19);
  cudaMemset(x, 0, 4 << 19);
  by_row<<<1024, 512>>>(x);
  by_column<<<1024, 512>>>(x);
  cudaDeviceSynchronize();
  for (int at = 0; at < 1 << 19; ++at) sum += x[at];
  printf("sum %d\n", sum);
}
