// Each kernel is correct, and has a twin with one bug. The lines that its finding must name end in `// !`.
#define TWINS(name)                                          \
  template <bool BUG> __global__ void name(int *, int *);    \
  template __global__ void name<false>(int *, int *);        \
  template __global__ void name<true>(int *, int *);         \
  template <bool BUG> __global__ void name(int *in, int *out)
#define T threadIdx.x
#define PTX(...) asm volatile(__VA_ARGS__ : "memory")

__device__ unsigned near(const void *shared) { return __cvta_generic_to_shared(shared); }

__device__ void await_phase(void *barrier, int phase) {
  PTX("{ .reg .pred p; L: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra L; }" ::"r"(near(barrier)), "r"(phase));
}

TWINS(between_warps) {
  __shared__ int tile[64];
  tile[T] = in[T];  // !
  if (!BUG) __syncthreads();
  out[T] = tile[63 - T];  // !
}

TWINS(overwritten_too_early) {
  __shared__ int tile[64];
  int sum = 0;
  for (int round = 0; round < in[3]; round++) {
    tile[T] = in[T] + round;  // !
    __syncthreads();
    sum += tile[63 - T];  // !
    if (!BUG) __syncthreads();
  }
  out[T] = sum;
}

TWINS(within_warp) {
  __shared__ int tile[64];
  tile[T] = in[T];  // !
  if (!BUG) __syncwarp();
  out[T] = tile[T ^ 1];  // !
}

TWINS(half_warps) {
  __shared__ int tile[64];
  tile[T] = in[T];  // !
  __syncwarp(0xffff << (T & 16));
  out[T] = tile[T ^ (BUG ? 16 : 8)];  // !
}

TWINS(neighbouring_bytes) {
  __shared__ char flags[64];
  flags[BUG ? T / 2 : T] = T;  // !
  __syncthreads();
  out[T] = flags[T / 2];
}

TWINS(equal_writes) { out[0] = BUG ? blockIdx.x : 7; }  // !

TWINS(duplicated_work) {
  __shared__ int pairs[2][16];
  pairs[BUG ? T / 32 : 0][T % 32 / 2] = in[T % 32 / 2];  // !
  __syncwarp();
  out[T] = pairs[0][T % 16];  // !
}

TWINS(written_back) {
  __shared__ int tile[64];
  tile[T] = in[T];
  __syncthreads();
  out[T] = tile[63 - T];  // !
  tile[T] = tile[T] < BUG ? 9 : tile[T];  // !
  __syncthreads();
  out[64 + T] = tile[T / 2];
}

TWINS(plain_sum) {
  if (BUG) out[0] += in[T];  // !
  else atomicAdd(out, in[T]);
}

TWINS(atomic_scope) {
  if (BUG) atomicAdd_block(out, in[T]);  // !
  else atomicAdd_block(out + blockIdx.x, in[T]);
}

TWINS(real_bins) {
  __shared__ float bins[4];
  if (T < 4) bins[T] = 0;
  __syncthreads();
  atomicAdd(bins + T % 4, in[T]);  // !
  if (!BUG) __syncthreads();
  out[T] = bins[T / 16];  // !
}

TWINS(flag_after_fence) {
  if (blockIdx.x == 1) {
    out[T + 1] = in[T];  // !
    if (!BUG) __threadfence();
    __syncthreads();
    if (T == 0) atomicExch(out, 1);
  } else {
    while (T == 0 && !*(volatile int *)out) {}
    __syncthreads();
    out[T + 128] = out[64 - T];  // !
  }
}

TWINS(read_before_flag) {
  if (blockIdx.x == 0) {
    out[T + 128] = out[T + 1];  // !
    __syncthreads();
    *(volatile int *)out = 1;
  } else {
    while (!BUG && !*(volatile int *)out) {}
    out[T + 1] = in[T];  // !
  }
}

TWINS(lock) {
  if (T % 32) return;
  while (atomicCAS(out, 0, 1)) {}
  __threadfence();
  out[1] += in[T];  // !
  if (BUG) __threadfence_block();
  else __threadfence();
  atomicExch(out, 0);
}

TWINS(named_barriers) {
  __shared__ int slot[32];
  if (T < 32) {
    if (BUG) PTX("bar.arrive 1, 64;" ::);
    slot[T] = in[T];  // !
    if (!BUG) PTX("bar.arrive 1, 64;" ::);
  } else {
    PTX("bar.sync 1, 64;" ::);
    out[T] = slot[63 - T];  // !
  }
}

TWINS(async_copy) {
  __shared__ int tile[128];
  for (int half = 0; half < 128; half += 64) {
    PTX("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(near(tile + half + T)), "l"(in + half + T));  // !
    PTX("cp.async.commit_group;" ::);
  }
  PTX("cp.async.wait_group 1;" ::);
  __syncthreads();
  out[T] = tile[63 - T + 64 * BUG];  // !
}

TWINS(bulk_copy) {
  __shared__ alignas(16) int tile[64];
  __shared__ long barrier;
  if (T == 0) {
    PTX("mbarrier.init.shared.b64 [%0], 1;" ::"r"(near(&barrier)));
    PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%0], 256;" ::"r"(near(&barrier)));
    PTX("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 256, [%2];" ::"r"(near(tile)), "l"(in), "r"(near(&barrier)));  // !
  }
  __syncthreads();
  if (!BUG) await_phase(&barrier, 0);
  out[T] = tile[63 - T];  // !
}

TWINS(split_arrival) {
  __shared__ int tile[64];
  __shared__ long barrier;
  if (T == 0) PTX("mbarrier.init.shared.b64 [%0], 64;" ::"r"(near(&barrier)));
  __syncthreads();
  if (BUG) PTX("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(near(&barrier)));
  tile[T] = in[T];  // !
  if (!BUG) PTX("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(near(&barrier)));
  await_phase(&barrier, 0);
  out[T] = tile[63 - T];  // !
}

TWINS(in_cluster) {
  __shared__ int tile[64];
  tile[T] = in[T];  // !
  if (BUG) __syncthreads();
  else PTX("barrier.cluster.arrive; barrier.cluster.wait;" ::);
  out[T + 64 * blockIdx.x] = *(int *)__cluster_map_shared_rank(tile + T, !blockIdx.x);  // !
  PTX("barrier.cluster.arrive; barrier.cluster.wait;" ::);
}

TWINS(reads_past_end) { out[T] = in[192 + T + BUG]; }  // !

TWINS(writes_past_end) { out[192 + T + BUG] = 1; }  // !

TWINS(past_shared) {
  __shared__ int tile[64];
  tile[T + BUG] = in[T];  // !
  __syncthreads();
  out[T] = tile[1 + T / 2];
}

TWINS(before_local) {
  int own[32];
  for (int i = 0; i < in[32]; i++) own[i] = in[i];
  own[in[T % 32] - BUG] = 1;  // !
  out[T] = own[in[T] / 2];
}

TWINS(unwritten_shared) {
  __shared__ int tile[64];
  if (T < in[40]) tile[T] = in[T];
  __syncthreads();
  int value = ((volatile int *)tile)[T];  // !
  out[T] = T < in[40] + BUG ? value : 0;
}

TWINS(unwritten_counter) {
  __shared__ int counter;
  if (T == 0 && !BUG) counter = 0;
  __syncthreads();
  out[T] = atomicAdd(&counter, in[T]);  // !
}

TWINS(padding) {
  struct alignas(8) Padded { int value; };
  __shared__ Padded tile[64];
  if (T || !BUG) tile[T].value = in[T];
  __syncthreads();
  ((long *)out)[T] = ((long *)tile)[63 - T];  // !
}

TWINS(divergent_barrier) {
  if (T < 16 || !BUG) __syncthreads();  // !
  out[T] = in[T];
}

TWINS(skipped_barrier) {
  if (T >= 32 && !BUG) return;
  if (T < 32) __syncthreads();  // !
  out[T] = in[T];  // !
}

TWINS(wrong_mask) {
  out[T] = __shfl_sync(0xffffffff >> BUG, in[T], 0);  // !
}

TWINS(absent_lanes) {
  if (T >= 20) return;
  int other = __shfl_down_sync(0xfffff, in[T], 4);  // !
  out[T] = T < 16 + BUG ? other : 0;
}

TWINS(deadlock) {
  if (T < 32) PTX("bar.sync 1, %0;" ::"n"(32 + 32 * BUG));  // !
}
