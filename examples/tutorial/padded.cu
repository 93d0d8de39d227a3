// The extra column puts each element of a column in a different bank.
__global__ void transpose(const float *in, float *out, int n) {
  __shared__ float tile[32][33];
  int x = threadIdx.x, left = blockIdx.x * 32, top = blockIdx.y * 32;
  for (int y = threadIdx.y; y < 32; y += 8)
    tile[y][x] = in[(top + y) * n + left + x];
  __syncthreads();
  for (int y = threadIdx.y; y < 32; y += 8)
    out[(left + y) * n + top + x] = tile[x][y];
}
