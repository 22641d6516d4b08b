// Copies and fills. Each waits only where NVIDIA's "API synchronization behavior" says so.

#include <algorithm>
#include <cstring>

#include "driver/driver.h"
#include "driver/memory.h"

namespace fakedriver {
namespace {

void require_device_range(CUdeviceptr at, size_t bytes) {
  require(is_device_address(at), CUDA_ERROR_INVALID_VALUE, "a host pointer was given for a device pointer");
  require_reachable(at, bytes);
}

// Checks the host's side of a copy, and reports whether it is pinned.
bool check_host_range(const void* at, size_t bytes, CUstream_st& stream) {
  require(at, CUDA_ERROR_INVALID_VALUE, "the host pointer is null");
  require(!is_device_address(uintptr_t(at)), CUDA_ERROR_INVALID_VALUE, "a device pointer was given for a host pointer");
  if (is_pinned(at)) {
    require_reachable(uintptr_t(at), bytes);
    return true;
  }
  if (stream.capture) {
    stream.capture->invalidate(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "a copy with pageable memory during capture");
  }
  return false;
}

CUresult upload(const char* function, CUdeviceptr to, const void* from, size_t bytes, CUstream handle, bool waits) {
  return call(function, [&] {
    CUstream_st& stream = stream_of(handle);
    if (bytes == 0) return;
    require_device_range(to, bytes);
    if (check_host_range(from, bytes, stream)) {
      enqueue(handle, "copy", function, [=] { memcpy(writable(to, bytes), readable(uintptr_t(from), bytes), bytes); });
      if (waits) wait_for(function, {stream.end()});
      return;
    }
    // Pageable memory is staged before the call returns, but may arrive later. The driver may
    // or may not wait for the stream, so this counts as a wait and completes nothing.
    trace("wait", function);
    enqueue(handle, "copy", function, [=, staged = std::string((const char*)from, bytes)] {
      memcpy(writable(to, bytes), staged.data(), bytes);
    });
  });
}

CUresult download(const char* function, void* to, CUdeviceptr from, size_t bytes, CUstream handle, bool waits) {
  return call(function, [&] {
    CUstream_st& stream = stream_of(handle);
    if (bytes == 0) return;
    require_device_range(from, bytes);
    const bool pinned = check_host_range(to, bytes, stream);
    enqueue(handle, "copy", function, [=] {
      memcpy(pinned ? writable(uintptr_t(to), bytes) : to, readable(from, bytes), bytes);
    });
    if (waits || !pinned) wait_for(function, {stream.end()});
  });
}

template <class T>
CUresult fill(const char* function, CUdeviceptr at, T value, size_t count, CUstream stream) {
  return call(function, [&] {
    stream_of(stream);
    if (count == 0) return;
    require(at % sizeof(T) == 0, CUDA_ERROR_INVALID_VALUE, "the address is misaligned");
    require_device_range(at, count * sizeof(T));
    enqueue(stream, "fill", function, [=] { std::fill_n((T*)writable(at, count * sizeof(T)), count, value); });
  });
}

}  // namespace
}  // namespace fakedriver

using namespace fakedriver;

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t bytes) {
  return upload("cuMemcpyHtoD", to, from, bytes, nullptr, true);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  return upload("cuMemcpyHtoDAsync", to, from, bytes, stream, false);
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t bytes) {
  return download("cuMemcpyDtoH", to, from, bytes, nullptr, true);
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return download("cuMemcpyDtoHAsync", to, from, bytes, stream, false);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return call(__func__, [&] {
    stream_of(stream);
    if (bytes == 0) return;
    require_device_range(to, bytes);
    require_device_range(from, bytes);
    require(to + bytes <= from || from + bytes <= to, CUDA_ERROR_INVALID_VALUE, "the ranges overlap");
    enqueue(stream, "copy", "cuMemcpyDtoDAsync", [=] { copy_on_device(to, from, bytes); });
  });
}

CUresult cuMemsetD8Async(CUdeviceptr at, unsigned char value, size_t count, CUstream stream) {
  return fill(__func__, at, value, count, stream);
}

CUresult cuMemsetD32Async(CUdeviceptr at, unsigned value, size_t count, CUstream stream) {
  return fill(__func__, at, value, count, stream);
}

CUresult cuMemsetD32(CUdeviceptr at, unsigned value, size_t count) {
  return fill("cuMemsetD32", at, value, count, nullptr);
}
