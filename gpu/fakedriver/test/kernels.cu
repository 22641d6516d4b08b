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
