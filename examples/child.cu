// A kernel that launches another. Build it with -rdc=true.
__global__ void child(int *values) { values[blockIdx.x * blockDim.x + threadIdx.x] = 1; }

__global__ void parent(int *values) { child<<<4, 256>>>(values); }

int main() {
  int *values;
  cudaMalloc(&values, 1024 * sizeof(int));
  parent<<<1, 1>>>(values);
  return cudaFree(values);
}
