// With no argument it is correct. With one, the lines that end in that word and `!` have a bug.
#include <cassert>
#include <cstring>
#include <initializer_list>

__global__ void add_shifted(int *values, int shift) { values[threadIdx.x] += values[threadIdx.x + shift]; }  // late!
__constant__ int stride;
__global__ void spread(int *values) { values[threadIdx.x * stride] = threadIdx.x; }  // constant!
__global__ void fill(int *values) { values[threadIdx.x] = threadIdx.x; }                                      // early!
__global__ void tally(int *total) { atomicAdd(total, 1); }
__global__ void demand(int *values) { assert(values[1] == 0); }
__global__ void twice(const int *in, int *out) {
  out[threadIdx.x] = 2 * in[threadIdx.x];  // early!
}
__global__ void publish(int *out) { out[threadIdx.x] = 1; }  // host!
__global__ void sum(const int *in, int *out) { out[threadIdx.x] = in[threadIdx.x] + in[threadIdx.x + 64]; }  // half!

int main(int count, char **words) {
  auto has = [&](const char *bug) { return count > 1 && strstr(words[1], bug); };
  int *values, *others, *visible;
  cudaStream_t first, second;
  cudaMalloc(&values, 128 * sizeof(int));
  cudaMalloc(&others, 128 * sizeof(int));  // leak!
  cudaMallocManaged(&visible, 64 * sizeof(int));
  cudaMemset(values, 0, 128 * sizeof(int));

  cudaMemset(others, 0, (has("half") ? 64 : 128) * sizeof(int));
  sum<<<1, 64>>>(others, values);

  cudaMemcpy(values, others, (128 + bool(has("copy"))) * sizeof(int), cudaMemcpyDefault);  // copy!
  if (has("block")) sum<<<1, 2048>>>(others, values);  // block!

  publish<<<1, 64>>>(visible);
  if (!has("host")) cudaDeviceSynchronize();
  int seen = visible[0];
  cudaFree(visible);

  for (int round = 0; round < 200; round++) add_shifted<<<1, 64>>>(values, round == 190 && has("late") ? 32 : 64);

  for (int step : {1, 1, int(!has("constant"))}) {
    cudaMemcpyToSymbol(stride, &step, sizeof step);
    spread<<<1, 32>>>(values);
  }

  cudaStreamCreate(&first), cudaStreamCreate(&second);
  tally<<<1, 32, 0, first>>>(values);
  tally<<<1, 32, 0, second>>>(values);
  cudaDeviceSynchronize();
  fill<<<1, 64, 0, first>>>(values);
  twice<<<1, 64, 0, second>>>(values + 64 * !has("early"), others);
  if (has("assert")) demand<<<1, 1>>>(values);
  cudaFree(values);
  if (has("stale") && !cudaMalloc(&visible, 128 * sizeof(int))) fill<<<1, 1>>>(values);
  if (!has("leak")) cudaFree(others);
  return has("fail") ? 7 : seen - 1;
}
