// One workload for each argument, for check_cost.py.
#include <string>
#include <vector>

#define TID (blockIdx.x * blockDim.x + threadIdx.x)

__global__ void saxpy(const float *x, float *y) { y[TID] += 2 * x[TID]; }

__global__ void stencil(const float *in, float *out, int n) {
  int x = TID, y = blockIdx.y * blockDim.y + threadIdx.y, at = y * n + x;
  if (x && y && x < n - 1 && y < n - 1) out[at] = (in[at - 1] + in[at + 1] + in[at - n] + in[at + n]) / 4;
}

__global__ void multiply(const float *a, const float *b, float *c, int n) {
  __shared__ float left[16][16], right[16][16];
  int x = threadIdx.x, y = threadIdx.y, column = TID, row = blockIdx.y * 16 + y;
  float sum = 0;
  for (int start = 0; start < n; start += 16) {
    left[y][x] = a[row * n + start + x], right[y][x] = b[(start + y) * n + column];
    __syncthreads();
    for (int k = 0; k < 16; ++k) sum += left[y][k] * right[k][x];
    __syncthreads();
  }
  c[row * n + column] = sum;
}

__global__ void reduce(const float *in, float *out) {
  __shared__ float sums[256];
  sums[threadIdx.x] = in[TID];
  for (int half = 128; half; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
  }
  if (threadIdx.x == 0) out[blockIdx.x] = sums[0];
}

__global__ void histogram(const float *in, int *out) {
  __shared__ int bins[256];
  bins[threadIdx.x] = 0;
  __syncthreads();
  for (int i = 0; i < 16; ++i) atomicAdd(bins + int(in[(blockIdx.x * 16 + i) * 256 + threadIdx.x]), 1);
  __syncthreads();
  atomicAdd(out + threadIdx.x, bins[threadIdx.x]);
}

__global__ void step(float *values, int time) { values[TID] += time; }

int main(int, char **argv) {
  constexpr int SIDE = 2048, COUNT = SIDE * SIDE;
  std::vector<float> data(COUNT);
  for (int i = 0; i < COUNT; ++i) data[i] = i * 2654435761u >> 24;
  float *a, *b, *c;
  for (float **buffer : {&a, &b, &c}) {
    cudaMalloc(buffer, COUNT * sizeof(float));
    cudaMemcpy(*buffer, data.data(), COUNT * sizeof(float), cudaMemcpyHostToDevice);
  }
  std::string name = argv[1];
  // Each launch has other arguments, so that neither command can skip it as a repeat.
  for (int i = 0; i < 8; ++i) {
    if (name == "saxpy") saxpy<<<COUNT / 256 - i, 256>>>(a, b);
    if (name == "stencil") stencil<<<dim3(SIDE / 32, SIDE / 8), dim3(32, 8)>>>(a, b, SIDE - i);
    if (name == "reduce") reduce<<<COUNT / 256 - i, 256>>>(a, b);
    if (name == "histogram") histogram<<<COUNT / 4096 - i, 256>>>(a, (int *)b);
  }
  if (name == "multiply") multiply<<<dim3(64, 64), dim3(16, 16)>>>(a, b, c, 1024);
  for (int time = 0; name == "steps" && time < 20000; ++time) step<<<4, 256>>>(a, time);
  for (float *buffer : {a, b, c}) cudaFree(buffer);
}
