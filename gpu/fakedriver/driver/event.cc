// Events, which are marks in streams.

#include <chrono>
#include <optional>

#include "driver/driver.h"

struct CUevent_st {
  CUcontext context = nullptr;
  fakedriver::Mark mark;
  bool captured = false;  // whether it was last recorded during capture
  bool timed = false;
  std::optional<std::chrono::steady_clock::time_point> reached;
};

namespace fakedriver {
namespace {

Handles<CUevent_st> events("event");

const Mark& mark_of(CUevent event) {
  require(!events[event].captured, CUDA_ERROR_CAPTURED_EVENT, "the event was last recorded during capture");
  return event->mark;
}

void note_time(CUevent event, CUstream stream) {
  if (!events[event].timed) return;
  event->reached.reset();
  enqueue(stream, "time", "event", [event] { events[event].reached = std::chrono::steady_clock::now(); });
}

}  // namespace
}  // namespace fakedriver

using namespace fakedriver;

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return call(__func__, [&] {
    require(flags <= (CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING), CUDA_ERROR_INVALID_VALUE, "unknown flags");
    *event = events.create();
    (*event)->timed = !(flags & CU_EVENT_DISABLE_TIMING);
  });
}

CUresult cuEventDestroy(CUevent event) {
  return call(__func__, [&] { events.destroy(event); });
}

CUresult cuEventRecord(CUevent event, CUstream handle) {
  return call(__func__, [&] {
    CUstream_st& stream = stream_of(handle);
    events[event].captured = stream.capture != nullptr;
    if (!stream.capture) note_time(event, handle);
    event->mark = stream.end();
  });
}

CUresult cuEventRecordWithFlags(CUevent event, CUstream handle, unsigned flags) {
  if (flags == CU_EVENT_RECORD_DEFAULT) return cuEventRecord(event, handle);
  return call(__func__, [&] {
    require(flags == CU_EVENT_RECORD_EXTERNAL, CUDA_ERROR_INVALID_VALUE, "unknown flags");
    require(stream_of(handle).capture != nullptr, CUDA_ERROR_ILLEGAL_STATE, "an external record needs a capture");
    events[event].captured = false;
    note_time(event, handle);
  });
}

#undef cuEventElapsedTime  // gpu/include/cuda.h has programs call the first version.
extern "C" CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return call(__func__, [&] {
    for (const CUevent event : {start, end}) {
      mark_of(event);
      require(event->timed, CUDA_ERROR_INVALID_HANDLE, "the event has timing disabled");
      require(event->reached.has_value(), CUDA_ERROR_NOT_READY, "the card has not reached the event");
    }
    *milliseconds = std::chrono::duration<float, std::milli>(*end->reached - *start->reached).count();
  });
}

CUresult cuEventSynchronize(CUevent event) {
  return call(__func__, [&] {
    const Mark& mark = mark_of(event);
    forbid_during_capture();
    wait_for("cuEventSynchronize", {mark});
  });
}

CUresult cuEventQuery(CUevent event) {
  return call(__func__, [&] {
    const Mark& mark = mark_of(event);
    forbid_during_capture();
    require(poll(mark), CUDA_ERROR_NOT_READY, "");
  });
}

CUresult cuStreamWaitEvent(CUstream handle, CUevent event, unsigned flags) {
  return call(__func__, [&] {
    CUstream_st& stream = stream_of(handle);
    require(flags == 0 && !events[event].captured, CUDA_ERROR_NOT_SUPPORTED, "the fake driver captures one stream only");
    if (stream.capture) {
      stream.capture->invalidate(CUDA_ERROR_STREAM_CAPTURE_ISOLATION, "a capture waits for work outside it");
    }
    enqueue_wait(stream, event->mark);
  });
}
