// Each fault that the fake driver claims to catch, beside the sound program that it is made from.

#include <cublasLt.h>
#include <cublas_v2.h>

#include <csignal>
#include <fstream>
#include <numeric>
#include <sstream>
#include <thread>

#include "harness.h"

namespace {

constexpr int kFloats = 64, kBytes = 4 * kFloats;

// Every case starts with in holding 0, 1, 2... and out unwritten.
std::string cubin;
CUmodule module;
CUstream stream;
CUdeviceptr in, out;
float* pinned;

void set_up() {
  CUcontext context;
  must(cuInit(0));
  must(cuDevicePrimaryCtxRetain(&context, 0));
  must(cuCtxSetCurrent(context));
  must(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  must(cuMemAlloc(&in, kBytes));
  must(cuMemAlloc(&out, kBytes));
  must(cuMemAllocHost((void**)&pinned, kBytes));
  std::iota(pinned, pinned + kFloats, 0.0f);
  must(cuMemcpyHtoD(in, pinned, kBytes));
}

void launch(const char* kernel, int n, unsigned threads = kFloats, unsigned grid_y = 1, unsigned shared = 8) {
  CUfunction function;
  void* arguments[] = {&out, &in, &n};
  if (!module) must(cuModuleLoadData(&module, cubin.data()));
  must(cuModuleGetFunction(&function, module, kernel));
  must(cuLaunchKernel(function, 1, grid_y, 1, threads, 1, 1, shared, stream, arguments, nullptr));
}

float result(int i) {
  float x;
  must(cuMemcpyDtoHAsync(&x, out + 4 * i, 4, stream));
  return x;
}

// Checks a kernel's fault, and that it passes for n = 0.
void faults(const char* kernel, int n, CUresult code, const char* message, int line = __builtin_LINE()) {
  passes([&] { launch(kernel, 0), must(cuStreamSynchronize(stream)); }, line);
  fails(code, message, [&] { launch(kernel, n), must(cuStreamSynchronize(stream)); }, line);
}

void test_kernels() {
  passes([] { launch("sum", 0), expect(result(5) == 63 * 32); });
  passes([] { launch("reverse", 0), expect(result(1) == 62); });
  passes([] { launch("shuffle", 0), expect(result(2) == 3); });
  faults("copy", 1, CUDA_ERROR_ILLEGAL_ADDRESS, "out of bounds of an allocation of 256, at kernels.cu:5");
  faults("store", 1, CUDA_ERROR_ILLEGAL_ADDRESS, "out of bounds");
  faults("copy_four", 1, CUDA_ERROR_MISALIGNED_ADDRESS, "misaligned");
  faults("divide", 1, CUDA_ERROR_LAUNCH_FAILED, "division by zero");
  faults("sum", 1, CUDA_ERROR_ILLEGAL_ADDRESS, "8 bytes of shared memory");
  faults("stray", 1, CUDA_ERROR_ILLEGAL_ADDRESS, "256 bytes of shared memory");
  faults("subscript", 1, CUDA_ERROR_ILLEGAL_ADDRESS, "subscript");
  faults("reverse", 1, CUDA_ERROR_LAUNCH_FAILED, "uninitialised shared");
  faults("reverse", 2, CUDA_ERROR_LAUNCH_FAILED, "shared memory");
  faults("reverse", 3, CUDA_ERROR_LAUNCH_FAILED, "race on shared memory: it reads");
  faults("overwrite", 1, CUDA_ERROR_LAUNCH_FAILED, "race on shared memory: it overwrites");
  faults("swap_in_warp", 1, CUDA_ERROR_LAUNCH_FAILED, "race on shared memory");
  faults("barrier", 1, CUDA_ERROR_LAUNCH_FAILED, "only 63 of 64 threads");
  faults("barrier", 2, CUDA_ERROR_LAUNCH_FAILED, "other threads wait");
  faults("shuffle", 1, CUDA_ERROR_LAUNCH_FAILED, "not all lanes");
  faults("shuffle", 2, CUDA_ERROR_LAUNCH_FAILED, "takes no part");
  fails(CUDA_ERROR_ILLEGAL_ADDRESS, "", [] { launch("copy", 1), cuStreamSynchronize(stream), must(cuMemAlloc(&in, 4)); });
  fails(CUDA_ERROR_INVALID_VALUE, "__launch_bounds__", [] { launch("copy", 0, 65); });
  fails(CUDA_ERROR_INVALID_VALUE, "the block", [] { launch("copy", 0, 1025); });
  fails(CUDA_ERROR_INVALID_VALUE, "the grid", [] { launch("copy", 0, 64, 65536); });
  fails(CUDA_ERROR_INVALID_VALUE, "48 KiB", [] { launch("copy", 0, 64, 1, 49153); });
  fails(CUDA_ERROR_NO_BINARY_FOR_GPU, "sm_90", [] { setenv("FAKE_CAPABILITY", "90", 1), launch("copy", 0); });
}

void test_tensor_cores() {
  const auto run = [](const char* kernel, int n, unsigned threads = kFloats) {
    return [=] { launch(kernel, n, threads, 1, 1024), must(cuStreamSynchronize(stream)); };
  };
  for (const char* kernel : {"mma_bfloat16", "mma_tf32", "load_matrices"}) passes([&] { run(kernel, 0)(), expect(result(40) == 0); });
  fails(CUDA_ERROR_LAUNCH_FAILED, "a whole warp", run("mma_bfloat16", 0, 48));
  fails(CUDA_ERROR_LAUNCH_FAILED, "not all lanes", run("mma_bfloat16", 1));
  fails(CUDA_ERROR_LAUNCH_FAILED, "another .aligned instruction", run("mma_bfloat16", 2));
  fails(CUDA_ERROR_LAUNCH_FAILED, "not converted to TF32", run("mma_tf32", 1));
  fails(CUDA_ERROR_LAUNCH_FAILED, "bank conflict", run("load_matrices", 1));
  fails(CUDA_ERROR_MISALIGNED_ADDRESS, "misaligned", run("load_matrices", 2));
  fails(CUDA_ERROR_LAUNCH_FAILED, "shared memory", run("load_matrices", 3));
  passes([&] { run("copy_async", 0)(), expect(result(1) == 3 + 5 && result(2) == 3); });
  fails(CUDA_ERROR_MISALIGNED_ADDRESS, "misaligned", run("copy_async", 1));
  fails(CUDA_ERROR_ILLEGAL_ADDRESS, "", run("copy_async", 2));
  fails(CUDA_ERROR_LAUNCH_FAILED, "has not waited", run("copy_async", 3));
  fails(CUDA_ERROR_LAUNCH_FAILED, "race on shared memory", run("copy_async", 4));
  fails(CUDA_ERROR_LAUNCH_FAILED, "has not waited", run("copy_async", 5));
  fails(CUDA_ERROR_LAUNCH_FAILED, "ends without waiting", run("copy_async", 6));

  const auto opt_in = [](int allowed, unsigned asked) {
    CUfunction function;
    launch("copy", 0);
    must(cuModuleGetFunction(&function, module, "copy"));
    must(cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, allowed << 10));
    launch("copy", 0, kFloats, 1, asked << 10), must(cuStreamSynchronize(stream));
  };
  passes([&] { opt_in(163, 163); });
  fails(CUDA_ERROR_INVALID_VALUE, "more than 64 KiB", [&] { opt_in(64, 65); });
  fails(CUDA_ERROR_INVALID_VALUE, "less shared memory", [&] { setenv("FAKE_CAPABILITY", "86", 1), opt_in(100, 1); });
  ends("", "cp_async_commit_group", [] {
    dup2(STDERR_FILENO, STDOUT_FILENO);
    cubin_of(R"(extern "C" __global__ void f() { asm("cp.async.commit_group;"); })", "--gpu-architecture=sm_75");
  });
}

void test_memory() {
  static float pageable[kFloats];
  fails(CUDA_ERROR_LAUNCH_FAILED, "uninitialised device", [] { result(0); });
  fails(CUDA_ERROR_LAUNCH_FAILED, "kernel copy", [] { std::swap(in, out), launch("copy", 0), result(0); });
  fails(CUDA_ERROR_ILLEGAL_ADDRESS, "freed", [] { cuMemFree(in), launch("copy", 0), result(0); });
  fails(CUDA_ERROR_ILLEGAL_ADDRESS, "not a device pointer", [] { in = CUdeviceptr(pageable), launch("copy", 0), result(0); });
  fails(CUDA_ERROR_INVALID_VALUE, "already freed", [] { cuMemFree(in), must(cuMemFree(in)); });
  fails(CUDA_ERROR_INVALID_VALUE, "a device pointer was given", [] { must(cuMemcpyHtoD(out, (void*)in, 4)); });
  fails(CUDA_ERROR_INVALID_VALUE, "a host pointer was given", [] { must(cuMemcpyHtoD(CUdeviceptr(pageable), pinned, 4)); });
  fails(CUDA_ERROR_OUT_OF_MEMORY, "", [] { setenv("FAKE_MEMORY", "1000", 1), must(cuMemAlloc(&in, 500)); });
  fails(CUDA_ERROR_INVALID_CONTEXT, "OS thread", [] { std::thread([] { must(cuMemAlloc(&in, 4)); }).join(); });
  fails(CUDA_ERROR_NOT_SUPPORTED, "cuMemAllocManaged", [] { must(cuMemAllocManaged(&in, 4, 1)); });
  ends("signal " + std::to_string(SIGSEGV), "", [] { expect(*(volatile float*)in == 0); });
}

void test_deferral() {
  passes([] {  // A pinned buffer that is reused too early spoils the copy.
    must(cuMemcpyHtoDAsync(out, pinned, kBytes, stream));
    pinned[3] = -1;
    expect(result(3) == -1);
  });
  passes([] {  // A result arrives only with a wait, which runs nothing beyond its event.
    CUevent copied;
    must(cuEventCreate(&copied, 0));
    must(cuMemcpyDtoHAsync(pinned, in + 4, 4, stream));
    must(cuEventRecord(copied, stream));
    must(cuMemcpyDtoHAsync(pinned, in + 8, 4, stream));
    expect(pinned[0] == 0);
    must(cuEventSynchronize(copied));
    expect(pinned[0] == 1);
  });
  fails(CUDA_ERROR_LAUNCH_FAILED, "uninitialised", [] { must(cuMemsetD32(out, 0, kFloats)), result(0); });
}

template <class Body>
CUgraphExec capture(Body body) {
  CUgraph graph;
  CUgraphExec executable;
  must(cuModuleLoadData(&module, cubin.data()));
  must(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
  body();
  must(cuStreamEndCapture(stream, &graph));
  must(cuGraphInstantiateWithFlags(&executable, graph, 0));
  must(cuGraphDestroy(graph));
  return executable;
}

void test_capture() {
  static const auto shifted_copy = [] { launch("copy", 2, 32); };
  passes([] { must(cuGraphLaunch(capture(shifted_copy), stream)), expect(result(1) == 3); });
  fails(CUDA_ERROR_LAUNCH_FAILED, "uninitialised", [] { capture(shifted_copy), result(1); });
  fails(CUDA_ERROR_ILLEGAL_ADDRESS, "freed", [] {
    const CUgraphExec graph = capture(shifted_copy);
    must(cuMemFree(in));
    must(cuMemAlloc(&in, kBytes));
    must(cuGraphLaunch(graph, stream));
    result(1);
  });
  constexpr CUresult kSpoiled = CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  fails(kSpoiled, "cuMemAlloc", [] { capture([] { cuMemAlloc(&in, 4); }); });
  fails(kSpoiled, "cuStreamSynchronize", [] { capture([] { cuStreamSynchronize(stream); }); });
  fails(kSpoiled, "cuMemsetD32", [] { capture([] { cuMemsetD32(out, 0, 1); }); });
  fails(kSpoiled, "pageable", [] { capture([] { cuMemcpyHtoDAsync(out, "abc", 4, stream); }); });
}

// out (2×2) = op(a) (2×3) · b (3×2) + beta·out, where a and b both start at in.
void matmul(cublasOperation_t op, int lda, float beta = 0, cublasComputeType_t compute = CUBLAS_COMPUTE_32F) {
  cublasHandle_t handle;
  const float alpha = 1;
  must(cublasCreate(&handle));
  must(cublasSetStream(handle, stream));
  must(cublasGemmEx(handle, op, CUBLAS_OP_N, 2, 2, 3, &alpha, (void*)in, CUDA_R_32F, lda, (void*)in, CUDA_R_32F, 3, &beta,
                    (void*)out, CUDA_R_32F, 2, compute, CUBLAS_GEMM_DEFAULT));
}

void test_cublas() {
  passes([] { matmul(CUBLAS_OP_N, 2), expect(result(1) == 1 * 0 + 3 * 1 + 5 * 2); });
  passes([] { matmul(CUBLAS_OP_T, 4), expect(result(3) == 4 * 3 + 5 * 4 + 6 * 5); });
  fails(CUBLAS_STATUS_INVALID_VALUE, "lda is 2", [] { matmul(CUBLAS_OP_T, 2); });
  fails(CUBLAS_STATUS_INVALID_VALUE, "out of bounds", [] { matmul(CUBLAS_OP_N, 32); });
  fails(CUBLAS_STATUS_INVALID_VALUE, "overlaps", [] { out = in, matmul(CUBLAS_OP_N, 2); });
  fails(CUDA_ERROR_LAUNCH_FAILED, "gemm", [] { matmul(CUBLAS_OP_N, 2, 1), result(0); });

  // The first element of the matmul is x·x + 2·1 + 4·2.
  const auto square = [](float x, cublasComputeType_t compute) {
    must(cuMemcpyHtoDAsync(in, &x, 4, stream));
    matmul(CUBLAS_OP_N, 2, 0, compute);
    return result(0) - 10;
  };
  passes([&] {
    expect(square(2049, CUBLAS_COMPUTE_32F) == 2049 * 2049);
    expect(square(2049, CUBLAS_COMPUTE_32F_FAST_TF32) == 2048 * 2048);
    expect(square(257, CUBLAS_COMPUTE_32F_FAST_TF32) == 257 * 257);
    expect(square(257, CUBLAS_COMPUTE_32F_FAST_16BF) == 256 * 256);
  });
  passes([] {
    cublasHandle_t handle;
    const float alpha = 2, beta = 0;
    must(cublasCreate(&handle));
    must(cublasSetStream(handle, stream));
    must(cublasGemmStridedBatchedEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, 1, 1, 1, &alpha, (void*)in, CUDA_R_32F, 1, 2, (void*)in,
                                    CUDA_R_32F, 1, 3, &beta, (void*)out, CUDA_R_32F, 1, 1, 3, CUBLAS_COMPUTE_32F,
                                    CUBLAS_GEMM_DEFAULT));
    expect(result(2) == 2 * 4 * 6);
  });
}

// out (4×2) = in (4×4) · in (4×2) + bias, with an algorithm for that alignment.
void matmul_with_bias(CUdeviceptr a, uint32_t alignment, int lda = 4, cudaDataType result = CUDA_R_32F) {
  cublasLtHandle_t handle;
  cublasLtMatmulDesc_t operation;
  cublasLtMatrixLayout_t la, lb, lc;
  cublasLtMatmulPreference_t preference;
  cublasLtMatmulHeuristicResult_t best = {};
  const uint32_t epilogue = CUBLASLT_EPILOGUE_BIAS;
  const float alpha = 1, beta = 0;
  int found;
  must(cublasLtCreate(&handle));
  must(cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F));
  must(cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue, sizeof epilogue));
  must(cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &in, sizeof in));
  must(cublasLtMatrixLayoutCreate(&la, CUDA_R_32F, 4, 4, lda));
  must(cublasLtMatrixLayoutCreate(&lb, CUDA_R_32F, 4, 2, 4));
  must(cublasLtMatrixLayoutCreate(&lc, result, 4, 2, 4));
  must(cublasLtMatmulPreferenceCreate(&preference));
  must(cublasLtMatmulPreferenceSetAttribute(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, &alignment, sizeof alignment));
  must(cublasLtMatmulAlgoGetHeuristic(handle, operation, la, lb, lc, lc, preference, 1, &best, &found));
  must(cublasLtMatmul(handle, operation, &alpha, (void*)a, la, (void*)in, lb, &beta, (void*)out, lc, (void*)out, lc, &best.algo,
                      nullptr, 0, stream));
}

void test_cublas_lt() {
  passes([] { matmul_with_bias(in + 16, 16), expect(result(1) == 5 * 0 + 9 * 1 + 13 * 2 + 17 * 3 + 1); });
  fails(CUBLAS_STATUS_NOT_SUPPORTED, "less aligned", [] { matmul_with_bias(in + 16, 256); });
  fails(CUBLAS_STATUS_INVALID_VALUE, "did not offer", [] { matmul_with_bias(in, 16, 5); });
  fails(CUBLAS_STATUS_INVALID_VALUE, "lda is 3", [] { matmul_with_bias(in, 16, 3); });
  fails(CUBLAS_STATUS_NOT_SUPPORTED, "needs CUDA_R_16BF operands", [] { matmul_with_bias(in, 16, 4, CUDA_R_16BF); });
}

void test_a_fault_outlasts_its_context() {
  const auto reopen = [](int n) {
    CUcontext context;
    launch("copy", n), cuStreamSynchronize(stream);
    must(cuDevicePrimaryCtxRelease(0));
    must(cuDevicePrimaryCtxRetain(&context, 0));
  };
  passes([&] { reopen(0); });
  fails(CUDA_ERROR_ILLEGAL_ADDRESS, "", [&] { reopen(1); });
}

}  // namespace

int main(int, char** arguments) {
  std::ostringstream source;
  source << std::ifstream(arguments[1]).rdbuf();
  cubin = cubin_of(source.str());
  set_up();
  test_kernels();
  test_tensor_cores();
  test_memory();
  test_deferral();
  test_capture();
  test_cublas();
  test_cublas_lt();
  test_a_fault_outlasts_its_context();
  printf("fake driver: %d of %d cases failed\n", failures, cases);
  return failures != 0;
}
