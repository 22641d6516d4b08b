// Kernels for cases.cc. Most are sound for n = 0, and have a fault for other n.

#define KERNEL(name) extern "C" __global__ void __launch_bounds__(64) name(float* out, const float* in, int n)

KERNEL(copy) { out[threadIdx.x] = in[threadIdx.x + n]; }
KERNEL(store) { out[threadIdx.x + n] = 1; }
KERNEL(copy_four) { *(float4*)out = *(const float4*)(in + n); }
KERNEL(divide) { out[threadIdx.x] = threadIdx.x / (1 - n); }

KERNEL(sum) {
  extern __shared__ float shared[];
  float x = in[threadIdx.x];
  for (int distance = 16; distance > 0; distance /= 2) x += __shfl_down_sync(~0u, x, distance);
  if (threadIdx.x % 32 == 0) shared[threadIdx.x / 32 + n] = x;
  __syncthreads();
  out[threadIdx.x] = shared[0] + shared[1];
}

KERNEL(reverse) {
  __shared__ float tile[64];
  for (int round = 0; round < 2; round++) {
    if (n != 1 || threadIdx.x > 0) tile[threadIdx.x] = in[threadIdx.x];
    if (n != 2) __syncthreads();
    out[threadIdx.x] = tile[63 - threadIdx.x];
    if (n != 3) __syncthreads();
  }
}

KERNEL(swap_in_warp) {
  __shared__ float tile[64];
  tile[threadIdx.x] = 0;
  __syncthreads();
  tile[threadIdx.x] = in[threadIdx.x];
  __syncwarp();
  out[threadIdx.x] = tile[threadIdx.x ^ (n ? 32 : 1)];
}

KERNEL(stray) {
  __shared__ float tile[64];
  float* volatile at = tile;
  at[threadIdx.x + n] = 0;
}

KERNEL(subscript) {
  __shared__ float tile[2][64];
  tile[0][threadIdx.x + n] = 0;
}

KERNEL(barrier) {
  if (n == 1 && threadIdx.x == 40) return;
  if (n == 2 && threadIdx.x == 40) {
    __syncthreads();
  } else {
    __syncthreads();
  }
}

KERNEL(shuffle) {
  if (threadIdx.x >= 16) return;
  out[threadIdx.x] = __shfl_xor_sync(n == 1 ? ~0u : 0xffff, in[threadIdx.x], n == 2 ? 16 : 1);
}

KERNEL(overwrite) {
  __shared__ float value;
  if (threadIdx.x == 0) value = 1;
  __syncthreads();
  out[threadIdx.x] = value;
  if (n == 0) __syncthreads();
  if (threadIdx.x == 63) value = 2;
}

// The tensor cores. Places in fragments are spelled as strides, not as the manual's formulas that the driver has.

// Small whole numbers, so that every type holds them.
__device__ float left(int row, int k) { return (row * 7 + k * 3) % 11 - 5; }
__device__ float right(int k, int column) { return (k * 5 + column * 2) % 13 - 6; }
__device__ unsigned pair(float low, float high) {
  unsigned both;
  asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(both) : "f"(low), "f"(high));
  return both;
}

// Counts the sums that are not those of plain loops.
__device__ float wrong_sums(const float (&d)[4], int depth) {
  int wrong = 0;
  for (int i = 0; i < 4; i++) {
    const int at = threadIdx.x % 4 * 32 + threadIdx.x % 32 / 4 + i % 2 * 16 + i / 2 * 8;  // by columns
    float sum = 1;
    for (int k = 0; k < depth; k++) sum += left(at % 16, k) * right(k, at / 16);
    wrong += sum != d[i];
  }
  return __popc(__ballot_sync(~0u, wrong));
}

#define MMA(shape_and_types)                                                                               \
  asm("mma.sync.aligned." shape_and_types " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])                                                     \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))

KERNEL(mma_bfloat16) {
  const int fast = threadIdx.x % 4, slow = threadIdx.x % 32 / 4;
  unsigned a[4], b[2];
  for (int i = 0; i < 4; i++) {
    const int at = fast * 32 + slow + i % 2 * 8 + i / 2 * 128;
    a[i] = pair(left(at % 16, at / 16), left(at % 16, at / 16 + 1));
  }
  for (int i = 0; i < 2; i++) {
    const int at = fast * 16 + slow + i * 64;
    b[i] = pair(right(at / 8, at % 8), right(at / 8 + 1, at % 8));
  }
  float d[4] = {1, 1, 1, 1};
  if (n == 1 && threadIdx.x == 3) return;
  if (n == 2 && threadIdx.x == 3) {
    MMA("m16n8k16.row.col.f32.bf16.bf16.f32");
    out[3] = d[0];
    return;
  }
  MMA("m16n8k16.row.col.f32.bf16.bf16.f32");
  out[threadIdx.x] = wrong_sums(d, 16);
}

KERNEL(mma_tf32) {
  const int fast = threadIdx.x % 4, slow = threadIdx.x % 32 / 4;
  unsigned a[4], b[2];
  for (int i = 0; i < 4; i++) {
    const int at = fast * 16 + slow + i % 2 * 8 + i / 2 * 64;
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(a[i]) : "f"(left(at % 16, at / 16) * 0.9999f));
  }
  for (int i = 0; i < 2; i++) {
    const int at = fast * 8 + slow + i * 32;
    b[i] = __float_as_uint(right(at / 8, at % 8)) + n;
  }
  float d[4] = {1, 1, 1, 1};
  MMA("m16n8k8.row.col.f32.tf32.tf32.f32");
  out[threadIdx.x] = wrong_sums(d, 8);
}

// Element i of the four matrices is i. It needs 1 KiB of shared memory.
KERNEL(load_matrices) {
  extern __shared__ unsigned words[];
  const unsigned lane = threadIdx.x % 32, row = __cvta_generic_to_shared(words) + lane * (n == 1 ? 32 : 16) + (n == 2) * 4;
  for (unsigned i = threadIdx.x; i < 256; i += blockDim.x) words[i] = 2 * i | (2 * i + 1) << 16;
  if (n != 3) __syncthreads();
  unsigned r[4], t[4], wrong = 0;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3]) : "r"(row));
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(t[0]), "=r"(t[1]), "=r"(t[2]), "=r"(t[3]) : "r"(row));
  for (unsigned m = 0; m < 4; m++) {
    const unsigned along = m * 64 + lane * 2, down = m * 64 + lane % 4 * 16 + lane / 4;
    wrong += r[m] != (along | (along + 1) << 16) || t[m] != (down | (down + 8) << 16);
  }
  out[threadIdx.x] = __popc(__ballot_sync(~0u, wrong));
}

// Thread 0 copies in[0:4], and in a second group in[4:6] and two zeros.
KERNEL(copy_async) {
  extern __shared__ float shared[];
  const unsigned to = __cvta_generic_to_shared(shared);
  for (int i = 0; i < 2 && threadIdx.x == 0; i++) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to + 16 * i), "l"(in + 4 * i + (n == 1) + 64 * (n == 2)), "r"(16 - 8 * i));
    if (n != 3) asm volatile("cp.async.commit_group;");
  }
  asm volatile("cp.async.wait_group %0;" ::"n"(1) : "memory");
  if (n != 4) __syncthreads();
  const float first = shared[n == 5 ? 4 : 3];
  if (n == 6) return;
  asm volatile("cp.async.wait_group 0;" ::: "memory");
  __syncthreads();
  out[threadIdx.x] = first + shared[4 + threadIdx.x % 4];
}
