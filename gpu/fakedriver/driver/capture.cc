// Stream capture, and the graphs that come of it.

#include <algorithm>

#include "driver/driver.h"

struct CUgraph_st {
  CUcontext context = nullptr;
  std::shared_ptr<const std::vector<fakedriver::Task>> tasks;
};

struct CUgraphExec_st : CUgraph_st {};

namespace fakedriver {
namespace {

Handles<CUgraph_st> graphs("graph");
Handles<CUgraphExec_st> executables("executable");

// Of all contexts. A capture expires when it ends, or its stream is destroyed.
std::vector<std::weak_ptr<Capture>> captures;

void run_graph(const std::vector<Task>& tasks) {
  for (const Task& task : tasks) {
    try {
      task.run();
    } catch (const Refusal& refusal) {
      throw Refusal{refusal.code, task.name + ": " + refusal.why};
    }
  }
}

}  // namespace

void forbid_if_capturing(CUstream_st& stream) {
  if (stream.capture) {
    stream.capture->invalidate(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "illegal on a stream during its capture");
  }
}

void forbid_during_capture() {
  for (const auto& weak : captures) {
    const auto capture = weak.lock();
    if (!capture || capture->mode == CU_STREAM_CAPTURE_MODE_RELAXED) continue;
    if (capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL || capture->thread == std::this_thread::get_id()) {
      capture->invalidate(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "illegal during capture");
    }
  }
}

}  // namespace fakedriver

using namespace fakedriver;

CUresult cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode mode) {
  return call(__func__, [&] {
    CUstream_st& stream = stream_of(handle);
    require(&stream != stream.context->legacy.get(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
            "the legacy stream cannot be captured");
    require(!stream.capture, CUDA_ERROR_ILLEGAL_STATE, "the stream is already being captured");
    stream.capture = std::make_shared<Capture>(Capture{mode, std::this_thread::get_id(), {}});
    captures.erase(std::remove_if(captures.begin(), captures.end(), [](auto& c) { return c.expired(); }), captures.end());
    captures.push_back(stream.capture);
  });
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph* graph) {
  return call(__func__, [&] {
    *graph = nullptr;
    const std::shared_ptr<Capture> capture = std::move(stream_of(handle).capture);
    require(capture != nullptr, CUDA_ERROR_ILLEGAL_STATE, "the stream is not being captured");
    require(capture->mode == CU_STREAM_CAPTURE_MODE_RELAXED || capture->thread == std::this_thread::get_id(),
            CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, "the capture began on another OS thread");
    require(!capture->invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "an illegal call spoiled the capture");
    *graph = graphs.create();
    (*graph)->tasks = std::make_shared<std::vector<Task>>(std::move(capture->tasks));
  });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long flags) {
  return call(__func__, [&] {
    require(flags == 0, CUDA_ERROR_NOT_SUPPORTED, "the fake driver knows no flags");
    const auto tasks = graphs[graph].tasks;
    *executable = executables.create();
    (*executable)->tasks = tasks;
  });
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  return call(__func__, [&] {
    const auto tasks = executables[executable].tasks;
    forbid_if_capturing(stream_of(stream));
    enqueue(stream, "graph", std::to_string(tasks->size()), [tasks] { run_graph(*tasks); });
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return call(__func__, [&] {
    graphs.destroy(graph);
    graph->tasks.reset();
  });
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return call(__func__, [&] {
    executables.destroy(executable);
    executable->tasks.reset();
  });
}
