// cuBLASLt's API. Its heuristic offers the most demanding algorithm that the preferences allow.

#include <cublasLt.h>

#include <cstring>
#include <map>

#include "cublaslt/matmul.h"
#include "include/environment.h"

namespace fakedriver {
namespace {

// The live objects behind one type of handle. No address is used twice, so a stale handle is always noticed.
template <class Handle, class State>
class Objects {
 public:
  explicit Objects(const char* kind) : kind_(kind) {}

  Handle create(const State& state) {
    trace("create", kind_);
    return states_.emplace(reinterpret_cast<Handle>(++count_ << 12), state).first->first;
  }

  State& operator[](Handle handle) {
    if (!states_.count(handle)) throw Refusal{CUDA_ERROR_INVALID_VALUE, format("the %s was destroyed, or never made", kind_)};
    return states_.at(handle);
  }

  void destroy(Handle handle) {
    (*this)[handle];
    states_.erase(handle);
    trace("destroy", kind_);
  }

 private:
  const char* kind_;
  uintptr_t count_ = 0;
  std::map<Handle, State> states_;
};

struct Description {
  cublasComputeType_t compute;
  int32_t op_a = CUBLAS_OP_N, op_b = CUBLAS_OP_N;
  uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  CUdeviceptr bias = 0;
};

struct Layout {
  cudaDataType type;
  int rows, columns, leading;
};

// An algorithm is the preferences that it was found under, and it takes all that they offer.
struct Preference {
  uint64_t workspace_bytes = 0;
  uint32_t reductions = CUBLASLT_REDUCTION_SCHEME_MASK;
  uint32_t alignments[4] = {256, 256, 256, 256};  // of A, B, C and D
};
static_assert(sizeof(Preference) <= sizeof(cublasLtMatmulAlgo_t));

Objects<cublasLtHandle_t, CUcontext> handles("cublasLt");
Objects<cublasLtMatmulDesc_t, Description> descriptions("description");
Objects<cublasLtMatrixLayout_t, Layout> layouts("layout");
Objects<cublasLtMatmulPreference_t, Preference> preferences("preference");

template <class T>
void assign(T& attribute, const void* value, size_t bytes) {
  require(value && bytes == sizeof(T), CUDA_ERROR_INVALID_VALUE, "the size does not match the attribute's");
  memcpy(&attribute, value, bytes);
}

// The matmul that the descriptors state, at those addresses.
Matmul matmul_of(cublasLtHandle_t handle, const Description& d, const void* a, const Layout& la, const void* b,
                 const Layout& lb, const Layout& lc, const void* result, const Layout& ld) {
  require(handles[handle] == current_context(), CUDA_ERROR_INVALID_CONTEXT, "the handle belongs to another context");
  const bool turn_a = d.op_a != CUBLAS_OP_N, turn_b = d.op_b != CUBLAS_OP_N;
  const int m = ld.rows, n = ld.columns, k = turn_a ? la.rows : la.columns;
  require((turn_a ? la.columns : la.rows) == m && (turn_b ? lb.columns : lb.rows) == k &&
              (turn_b ? lb.rows : lb.columns) == n && lc.rows == m && lc.columns == n,
          CUDA_ERROR_INVALID_VALUE, "the layouts do not fit together");
  require(lc.type == ld.type, CUDA_ERROR_NOT_SUPPORTED, "C and D differ in type");
  const bool biased = d.epilogue == CUBLASLT_EPILOGUE_BIAS;
  require(biased || d.epilogue == CUBLASLT_EPILOGUE_DEFAULT, CUDA_ERROR_NOT_SUPPORTED, "the fake driver lacks this epilogue");
  require(!biased || d.bias, CUDA_ERROR_INVALID_VALUE, "the epilogue has no bias");
  const Matmul matmul{operand('c', result, ld.type, CUBLAS_OP_N, m, n, ld.leading, 0),
                      operand('a', a, la.type, cublasOperation_t(d.op_a), m, k, la.leading, 0),
                      operand('b', b, lb.type, cublasOperation_t(d.op_b), k, n, lb.leading, 0),
                      1, 0, 1, d.compute, false, biased ? d.bias : 0};
  matmul.check_types();
  return matmul;
}

// NVIDIA promises no algorithm for less alignment than this, so the fake driver has none.
bool suits_tensor_cores(const Matmul& m) {
  return (m.a.leading * m.a.element | m.b.leading * m.b.element | m.c.leading * m.c.element | m.bias) % 16 == 0;
}

}  // namespace
}  // namespace fakedriver

using namespace fakedriver;

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) {
  return blas_call(__func__, [&] { forbid_during_capture(), *handle = handles.create(current_context()); });
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) {
  return blas_call(__func__, [&] { forbid_during_capture(), handles.destroy(handle); });
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* made, cublasComputeType_t compute, cudaDataType_t scale) {
  return blas_call(__func__, [&] {
    require(scale == CUDA_R_32F, CUDA_ERROR_NOT_SUPPORTED, "the scale type must be CUDA_R_32F");
    *made = descriptions.create({compute});
  });
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t handle, cublasLtMatmulDescAttributes_t attribute,
                                              const void* value, size_t bytes) {
  return blas_call(__func__, [&] {
    Description& d = descriptions[handle];
    switch (attribute) {
      case CUBLASLT_MATMUL_DESC_TRANSA: return assign(d.op_a, value, bytes);
      case CUBLASLT_MATMUL_DESC_TRANSB: return assign(d.op_b, value, bytes);
      case CUBLASLT_MATMUL_DESC_EPILOGUE: return assign(d.epilogue, value, bytes);
      case CUBLASLT_MATMUL_DESC_BIAS_POINTER: return assign(d.bias, value, bytes);
      default: throw Refusal{CUDA_ERROR_NOT_SUPPORTED, format("the fake driver lacks attribute %d", attribute)};
    }
  });
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t handle) {
  return blas_call(__func__, [&] { descriptions.destroy(handle); });
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* made, cudaDataType type, uint64_t rows, uint64_t columns,
                                          int64_t leading) {
  return blas_call(__func__, [&] { *made = layouts.create({type, int(rows), int(columns), int(leading)}); });
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t handle) {
  return blas_call(__func__, [&] { layouts.destroy(handle); });
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* made) {
  return blas_call(__func__, [&] { *made = preferences.create({}); });
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t handle,
                                                    cublasLtMatmulPreferenceAttributes_t attribute, const void* value,
                                                    size_t bytes) {
  return blas_call(__func__, [&] {
    Preference& p = preferences[handle];
    switch (attribute) {
      case CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES: return assign(p.workspace_bytes, value, bytes);
      case CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK: return assign(p.reductions, value, bytes);
      case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES: return assign(p.alignments[0], value, bytes);
      case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES: return assign(p.alignments[1], value, bytes);
      case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES: return assign(p.alignments[2], value, bytes);
      case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES: return assign(p.alignments[3], value, bytes);
      default: throw Refusal{CUDA_ERROR_NOT_SUPPORTED, format("the fake driver lacks attribute %d", attribute)};
    }
  });
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t handle) {
  return blas_call(__func__, [&] { preferences.destroy(handle); });
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle, cublasLtMatmulDesc_t description,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b, cublasLtMatrixLayout_t c,
                                              cublasLtMatrixLayout_t d, cublasLtMatmulPreference_t preference, int wanted,
                                              cublasLtMatmulHeuristicResult_t results[], int* found) {
  return blas_call(__func__, [&] {
    require(wanted > 0, CUDA_ERROR_INVALID_VALUE, "no algorithm is asked for");
    const Matmul matmul =
        matmul_of(handle, descriptions[description], nullptr, layouts[a], nullptr, layouts[b], layouts[c], nullptr, layouts[d]);
    const Preference& p = preferences[preference];
    *found = setting("FAKE_ALGORITHMS", 1) > 0 && suits_tensor_cores(matmul);
    if (*found == 0) return;
    results[0] = {{}, p.workspace_bytes, CUBLAS_STATUS_SUCCESS, 1, {}};
    memcpy(&results[0].algo, &p, sizeof p);
  });
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t description, const void* alpha, const void* a,
                              cublasLtMatrixLayout_t la, const void* b, cublasLtMatrixLayout_t lb, const void* beta,
                              const void* c, cublasLtMatrixLayout_t lc, void* d, cublasLtMatrixLayout_t ld,
                              const cublasLtMatmulAlgo_t* algorithm, void* workspace, size_t workspace_bytes,
                              cudaStream_t stream) {
  return blas_call(__func__, [&] {
    Matmul matmul = matmul_of(handle, descriptions[description], a, layouts[la], b, layouts[lb], layouts[lc], d, layouts[ld]);
    require(algorithm && c == d && lc == ld, CUDA_ERROR_NOT_SUPPORTED, "the fake driver needs an algorithm, and C to be D");
    Preference p;
    memcpy((void*)&p, algorithm, sizeof p);
    const void* matrices[] = {a, b, c, d};
    for (int i = 0; i < 4; i++) {
      require(p.alignments[i] > 0, CUDA_ERROR_INVALID_VALUE, "the heuristic did not offer this algorithm");
      require(CUdeviceptr(matrices[i]) % p.alignments[i] == 0 && suits_tensor_cores(matmul), CUDA_ERROR_NOT_SUPPORTED,
              "a matrix is less aligned than the algorithm needs");
    }
    require(workspace_bytes >= p.workspace_bytes, CUDA_ERROR_INVALID_VALUE, "the workspace is too small for the algorithm");
    require(CUdeviceptr(workspace) % 256 == 0, CUDA_ERROR_INVALID_VALUE, "the workspace must be aligned to 256 bytes");
    matmul.alpha = host_scalar(alpha);
    matmul.beta = host_scalar(beta);
    matmul.narrow_sums = p.reductions & (CUBLASLT_REDUCTION_SCHEME_INPLACE | CUBLASLT_REDUCTION_SCHEME_OUTPUT_TYPE);
    matmul.start(stream, CUdeviceptr(workspace), workspace_bytes);
  });
}
