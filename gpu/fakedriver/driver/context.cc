// Primary contexts, and the OS threads on which they are current.

#include "driver/driver.h"
#include "driver/memory.h"

namespace fakedriver {
namespace {

thread_local CUcontext current = nullptr;

// A context is replaced at its last release and never freed, so that its handles go stale.
std::map<CUdevice, CUcontext> primary;

// A fault outlasts its context: NVIDIA says that the process must be started anew.
std::map<CUdevice, CUresult> faults;

}  // namespace

CUcontext current_context() {
  require(current, CUDA_ERROR_INVALID_CONTEXT, "no context is current on this OS thread");
  require(current->retained > 0, CUDA_ERROR_CONTEXT_IS_DESTROYED, "this thread's context has been released");
  require(current->fault == CUDA_SUCCESS, current->fault, "");
  return current;
}

}  // namespace fakedriver

using namespace fakedriver;

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice card) {
  return call(__func__, [&] {
    require_card(card);
    require(faults[card] == CUDA_SUCCESS, faults[card], "");
    CUcontext& made = primary[card];
    if (!made) {
      made = new CUctx_st;
      made->card = card;
      made->legacy = std::make_shared<CUstream_st>();
      made->legacy->context = made;
      made->streams.push_back(made->legacy);
    }
    made->retained++;
    *context = made;
    trace("create", "context");
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice card) {
  return call(__func__, [&] {
    require_card(card);
    CUcontext& context = primary[card];
    require(context, CUDA_ERROR_INVALID_CONTEXT, "the primary context is not retained");
    trace("destroy", "context");
    if (--context->retained > 0) return;
    for (const auto& stream : context->streams) stream->pending.clear();
    faults[card] = context->fault;
    free_all(context);
    context = nullptr;
  });
}

CUresult cuCtxSetCurrent(CUcontext context) {
  return call(__func__, [&] { current = context; });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return call(__func__, [&] { *context = current; });
}

CUresult cuCtxGetDevice(CUdevice* card) {
  return call(__func__, [&] { *card = current_context()->card; });
}

CUresult cuCtxSynchronize() {
  return call(__func__, [&] {
    for (const auto& stream : current_context()->streams) forbid_if_capturing(*stream);
    synchronize_context("cuCtxSynchronize");
  });
}
