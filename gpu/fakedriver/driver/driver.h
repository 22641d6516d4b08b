// The driver's objects, and what its files share.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <thread>
#include <vector>

#include "include/environment.h"
#include "include/extension.h"

namespace fakedriver {

struct Capture;

// A point in a stream: it is reached when that many operations have run.
struct Mark {
  std::shared_ptr<CUstream_st> stream;
  size_t count = 0;
};

struct Task {
  std::string name;
  Operation run;
  std::vector<Mark> after;  // in other streams
};

}  // namespace fakedriver

struct CUstream_st : std::enable_shared_from_this<CUstream_st> {
  CUcontext context = nullptr;
  bool blocking = true;  // whether it is ordered with the legacy stream
  std::deque<fakedriver::Task> pending;
  size_t done = 0;
  std::shared_ptr<fakedriver::Capture> capture;

  fakedriver::Mark end() { return {shared_from_this(), done + pending.size()}; }
};

// The primary context of a card.
struct CUctx_st {
  CUdevice card = 0;
  int retained = 0;
  size_t allocated = 0;
  CUresult fault = CUDA_SUCCESS;
  std::shared_ptr<CUstream_st> legacy;
  std::vector<std::shared_ptr<CUstream_st>> streams;  // those with work outlive their handles
};

namespace fakedriver {

// The live handles of one type. No address is used twice, so a stale handle is always noticed.
template <class T>
class Handles {
 public:
  explicit Handles(const char* kind) : kind_(kind) {}

  T* create() {
    const auto object = std::make_shared<T>();
    object->context = current_context();
    objects_[object.get()] = {object, true};
    trace("create", kind_);
    return object.get();
  }

  T& operator[](T* handle) const {
    const auto found = objects_.find(handle);
    if (found == objects_.end() || !found->second.live) {
      throw Refusal{CUDA_ERROR_INVALID_HANDLE, format("the %s %p was destroyed, or never made", kind_, handle)};
    }
    if (handle->context != current_context()) {
      throw Refusal{CUDA_ERROR_INVALID_HANDLE, format("the %s belongs to another context", kind_)};
    }
    return *handle;
  }

  void destroy(T* handle) {
    objects_[&(*this)[handle]].live = false;
    trace("destroy", kind_);
  }

 private:
  struct Record {
    std::shared_ptr<T> object;
    bool live;
  };
  const char* kind_;
  std::map<T*, Record> objects_;
};

// card.cc
int driver_version();
int capability();  // 80 for 8.0
size_t card_memory();
void require_card(CUdevice card);

// stream.cc
CUstream_st& stream_of(CUstream handle);
void enqueue_wait(CUstream_st& stream, const Mark& mark);
// Runs all that precedes the marks, and traces that the host waited.
void wait_for(const char* function, const std::vector<Mark>& marks);
// Whether a mark is reached. If not, it comes a step nearer, so that polling ends.
bool poll(const Mark& mark);
void synchronize_context(const char* function);

// capture.cc
struct Capture {
  CUstreamCaptureMode mode;
  std::thread::id thread;
  std::vector<Task> tasks;
  bool invalidated = false;

  [[noreturn]] void invalidate(CUresult code, const char* why) {
    invalidated = true;
    throw Refusal{code, why};
  }
};
void forbid_if_capturing(CUstream_st& stream);

}  // namespace fakedriver
