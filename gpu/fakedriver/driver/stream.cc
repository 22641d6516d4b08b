// Streams. Work runs as late as it may: when the host waits for it.

#include "driver/driver.h"

namespace fakedriver {
namespace {

Handles<CUstream_st> streams("stream");

bool reached(const Mark& mark) { return !mark.stream || mark.stream->done >= mark.count; }

void run_until(const Mark& mark);

void run_next(CUstream_st& stream) {
  require(stream.context->fault == CUDA_SUCCESS, stream.context->fault, "");
  require(!stream.pending.empty(), CUDA_ERROR_CONTEXT_IS_DESTROYED, "the work's context has been released");
  for (const Mark& mark : stream.pending.front().after) run_until(mark);
  Task task = std::move(stream.pending.front());
  stream.pending.pop_front();
  stream.done++;
  try {
    task.run();
  } catch (const Refusal& refusal) {
    if (refusal.code == CUDA_ERROR_NOT_READY) {
      stream.pending.push_front(std::move(task));
      stream.done--;
      throw;
    }
    stream.context->fault = refusal.code;
    throw Refusal{refusal.code, task.name + ": " + refusal.why};
  }
}

void run_until(const Mark& mark) {
  while (!reached(mark)) run_next(*mark.stream);
}

// The legacy stream and the blocking streams wait for each other.
std::vector<Mark> implicit_waits(CUstream_st& stream) {
  const CUctx_st& context = *stream.context;
  if (&stream != context.legacy.get()) {
    return stream.blocking ? std::vector{context.legacy->end()} : std::vector<Mark>{};
  }
  std::vector<Mark> marks;
  for (const auto& other : context.streams) {
    if (!other->blocking || other == context.legacy) continue;
    if (other->capture) {
      other->capture->invalidate(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "the legacy stream is used during capture");
    }
    marks.push_back(other->end());
  }
  return marks;
}

}  // namespace

CUstream_st& stream_of(CUstream handle) {
  return !handle || handle == CU_STREAM_LEGACY ? *current_context()->legacy : streams[handle];
}

void enqueue(CUstream handle, const std::string& kind, const std::string& name, Operation operation) {
  CUstream_st& stream = stream_of(handle);
  Task task{kind + " " + name, std::move(operation), {}};
  if (stream.capture) {
    require(!stream.capture->invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "the capture has already failed");
    stream.capture->tasks.push_back(std::move(task));
    return trace("captured " + kind, name);
  }
  task.after = implicit_waits(stream);
  // Beside the capture of a non-blocking stream, a card would run this once and leave it out of the graph.
  if (&stream == stream.context->legacy.get()) forbid_during_capture();
  stream.pending.push_back(std::move(task));
  trace(kind, name);
}

void enqueue_wait(CUstream_st& stream, const Mark& mark) {
  stream.pending.push_back({"wait", [] {}, {mark}});
}

void wait_for(const char* function, const std::vector<Mark>& marks) {
  trace("wait", function);
  try {
    for (const Mark& mark : marks) run_until(mark);
  } catch (const Refusal& refusal) {
    require(refusal.code != CUDA_ERROR_NOT_READY, CUDA_ERROR_UNKNOWN, "the host would wait for ever");
    throw;
  }
}

bool poll(const Mark& mark) {
  if (reached(mark)) return true;
  run_next(*mark.stream);
  return false;
}

void synchronize_context(const char* function) {
  std::vector<Mark> ends;
  for (const auto& stream : current_context()->streams) ends.push_back(stream->end());
  wait_for(function, ends);
}

}  // namespace fakedriver

using namespace fakedriver;

CUresult cuStreamCreate(CUstream* handle, unsigned flags) {
  return call(__func__, [&] {
    require(flags <= CU_STREAM_NON_BLOCKING, CUDA_ERROR_INVALID_VALUE, "unknown flags");
    CUstream stream = *handle = streams.create();
    stream->blocking = flags != CU_STREAM_NON_BLOCKING;
    stream->context->streams.push_back(stream->shared_from_this());
  });
}

CUresult cuStreamDestroy(CUstream handle) {
  return call(__func__, [&] {
    streams[handle].capture.reset();
    streams.destroy(handle);
  });
}

CUresult cuStreamSynchronize(CUstream handle) {
  return call(__func__, [&] {
    CUstream_st& stream = stream_of(handle);
    forbid_if_capturing(stream);
    forbid_during_capture();
    wait_for("cuStreamSynchronize", {stream.end()});
  });
}

CUresult cuStreamQuery(CUstream handle) {
  return call(__func__, [&] {
    CUstream_st& stream = stream_of(handle);
    forbid_if_capturing(stream);
    require(poll(stream.end()), CUDA_ERROR_NOT_READY, "");
  });
}
