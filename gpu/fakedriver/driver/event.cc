// Events, which are marks in streams.

#include "driver/driver.h"

struct CUevent_st {
  CUcontext context = nullptr;
  fakedriver::Mark mark;
  bool captured = false;  // whether it was last recorded during capture
};

namespace fakedriver {
namespace {

Handles<CUevent_st> events("event");

const Mark& mark_of(CUevent event) {
  require(!events[event].captured, CUDA_ERROR_CAPTURED_EVENT, "the event was last recorded during capture");
  return event->mark;
}

}  // namespace
}  // namespace fakedriver

using namespace fakedriver;

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return call(__func__, [&] {
    require(flags <= (CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING), CUDA_ERROR_INVALID_VALUE, "unknown flags");
    *event = events.create();
  });
}

CUresult cuEventDestroy(CUevent event) {
  return call(__func__, [&] { events.destroy(event); });
}

CUresult cuEventRecord(CUevent event, CUstream handle) {
  return call(__func__, [&] {
    CUstream_st& stream = stream_of(handle);
    events[event].captured = stream.capture != nullptr;
    event->mark = stream.end();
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
