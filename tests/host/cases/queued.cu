// Loops of brief launches. With an argument, an allocation between any two keeps each from being queued or repeated.
#include <unistd.h>

#include <cstdio>

struct Table {
  int steps[8];
};

__global__ void add(int *to, const int *from, int n, int step) {
  if (threadIdx.x < n) to[threadIdx.x] = from[threadIdx.x] * 3 + step;
}

__global__ void look_up(int *to, Table table) { to[threadIdx.x] += table.steps[threadIdx.x % 8]; }

// Its warps race only if the stride is small.
__global__ void scatter(int *to, int stride) { to[threadIdx.x % 32 + threadIdx.x / 32 * stride] = threadIdx.x; }

__global__ void count_down(const int *trips, int *out, int first) {
  int value = first;
#pragma unroll 1
  for (int left = *trips % 4; left > 0; --left) value = value * 5 + 1;
  *out = value;
}

bool is_apart;

void between() {
  void *spare;
  if (is_apart) cudaMalloc(&spare, 4);
}

int *zeros() {
  int *made;
  cudaMalloc(&made, 256);
  cudaMemset(made, 0, 256);
  return made;
}

int main(int count, char **) {
  is_apart = count > 1;
  int *a = zeros(), *b = zeros(), *raced = zeros(), *trips = zeros(), *out = zeros(), sums[64];
  for (int round = 0; round < 60; ++round) {
    add<<<1, 64>>>(round % 2 ? a : b, round % 2 ? b : a, round % 5 * 16, round), between();
    look_up<<<1, 32>>>(a, {{round, 1, 2, 3, 4, 5, 6, -round}}), between();
  }
  cudaMemcpy(sums, a, sizeof sums, cudaMemcpyDeviceToHost);
  printf("%d %d %d\n", sums[0], sums[7], sums[63]);

  for (int round = 0; round < 8; ++round) {
    scatter<<<1, 64>>>(raced, round == 6 ? 0 : 32), between();
    count_down<<<1, 1>>>(raced, out, round), between();
  }

  // Work in a second stream races with those launches of the first that it has not waited for.
  cudaStream_t first, second;
  cudaEvent_t halfway;
  cudaDeviceSynchronize();
  cudaStreamCreate(&first);
  cudaEventCreate(&halfway);
  for (int round = 0; round < 30; ++round) {
    if (round == 15) cudaEventRecord(halfway, first);
    count_down<<<1, 1, 0, first>>>(round % 3 ? trips : b, out, round), between();
  }
  cudaStreamCreate(&second);
  cudaStreamWaitEvent(second, halfway);
  cudaMemsetAsync(trips, 0, 4, second);
  cudaDeviceSynchronize();

  cudaStreamDestroy(second);
  look_up<<<1, 32, 0, second>>>(a, {});
  printf("%s\n", cudaGetErrorName(cudaGetLastError()));
  fflush(stdout);

  for (int round = 0; round < (is_apart ? 0 : 3000); ++round) add<<<1, 64>>>(a, a, 64, round);
  _exit(0);
}
