// The PTX instructions that a kernel may use in an asm statement. assembly.cc turns each statement
// into a call of the function that is named after its opcode, with the operands in the PTX's order.

// Only dynamic shared memory has an address in the shared state space. Any other is out of bounds.
__forceinline__ size_t __cvta_generic_to_shared(const void* at) { return (const char*)at - fake_dynamic_shared; }

namespace fakedriver::ptx {

#if __CUDA_ARCH__ >= 750

#define FAKE_LDMATRIX(name, transposed) \
  __forceinline__ void name(unsigned& r0, unsigned& r1, unsigned& r2, unsigned& r3, unsigned address) { \
    const Registers r = fake_ldmatrix(address, transposed); \
    r0 = r.r0, r1 = r.r1, r2 = r.r2, r3 = r.r3; \
  }
FAKE_LDMATRIX(ldmatrix_sync_aligned_m8n8_x4_shared_b16, false)
FAKE_LDMATRIX(ldmatrix_sync_aligned_m8n8_x4_trans_shared_b16, true)

#endif
#if __CUDA_ARCH__ >= 800

#define FAKE_MMA(name, type) \
  __forceinline__ void name(float& d0, float& d1, float& d2, float& d3, unsigned a0, unsigned a1, unsigned a2, \
                            unsigned a3, unsigned b0, unsigned b1, float c0, float c1, float c2, float c3) { \
    const Registers d = fake_mma(type, a0, a1, a2, a3, b0, b1, c0, c1, c2, c3); \
    d0 = __uint_as_float(d.r0), d1 = __uint_as_float(d.r1), d2 = __uint_as_float(d.r2), d3 = __uint_as_float(d.r3); \
  }
FAKE_MMA(mma_sync_aligned_m16n8k16_row_col_f32_bf16_bf16_f32, Multiplicand::kBfloat16)
FAKE_MMA(mma_sync_aligned_m16n8k8_row_col_f32_tf32_tf32_f32, Multiplicand::kTf32)

__forceinline__ void cp_async_cg_shared_global(unsigned to, const void* from, int bytes, unsigned from_bytes) {
  fake_copy_async(to, from, bytes, from_bytes);
}
__forceinline__ void cp_async_commit_group() { fake_commit_copies(); }
__forceinline__ void cp_async_wait_group(int pending) { fake_wait_for_copies(pending); }

// To nearest, with ties away from zero.
__forceinline__ void cvt_rna_tf32_f32(unsigned& d, float a) {
  d = (a != a ? 0x7fffffffu : __float_as_uint(a) + 0x1000u) & ~0x1fffu;
}

// To nearest even. The first source goes to the upper half.
__forceinline__ void cvt_rn_bf16x2_f32(unsigned& d, float a, float b) {
  const auto convert = [](float x) {
    const unsigned bits = __float_as_uint(x);
    return x != x ? 0x7fffu : (bits + 0x7fffu + (bits >> 16 & 1)) >> 16;
  };
  d = convert(a) << 16 | convert(b);
}

#endif

}  // namespace fakedriver::ptx
