// Transposes an n x n matrix. Each block of 32 x 8 threads moves a tile of 32 x 32 numbers.
__global__ void transpose(const float *in, float *out, int n) {
  int x = threadIdx.x, left = blockIdx.x * 32, top = blockIdx.y * 32;
  for (int y = threadIdx.y; y < 32; y += 8)
    out[(left + x) * n + top + y] = in[(top + y) * n + left + x];
}
