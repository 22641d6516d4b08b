// cp.async. A copy arrives as late as the PTX manual allows: when its thread waits for its group.
// Until then nobody may touch its place, and afterwards other threads still need a barrier.

#include <cstring>

#include "driver/driver.h"
#include "driver/kernel.h"

namespace fakedriver {
namespace {

struct AsyncCopy {
  unsigned to;
  int group;
  char bytes[kChunkBytes];
};

// A thread's copies that have not arrived, oldest first.
struct CopyQueue {
  std::deque<AsyncCopy> copies;
  int open_group = 0;
  const void* last_instruction;
} copy_queues[kMaxBlockThreads];

}  // namespace

void begin_copies() {
  for (CopyQueue& queue : copy_queues) queue.copies.clear();  // A fault may have left some.
}

void end_copies() {
  const CopyQueue& queue = copy_queues[running_thread()];
  if (!queue.copies.empty()) fault(CUDA_ERROR_LAUNCH_FAILED, "the thread ends without waiting for this cp.async", queue.last_instruction);
}

void fake_copy_async(unsigned to, const void* from, int bytes, unsigned from_bytes) {
  const void* instruction = __builtin_return_address(0);
  if (bytes != kChunkBytes || from_bytes > kChunkBytes) {
    fault(CUDA_ERROR_ILLEGAL_INSTRUCTION, "cp.async.cg copies 16 bytes, from a source of at most as many", instruction);
  }
  if (uintptr_t(from) % kChunkBytes != 0) fault(CUDA_ERROR_MISALIGNED_ADDRESS, "the source of a cp.async is misaligned", instruction);
  CopyQueue& queue = copy_queues[running_thread()];
  AsyncCopy copy{to, queue.open_group, {}};
  if (from_bytes > 0) {
    check_global_read(from, from_bytes, instruction);
    memcpy(copy.bytes, from, from_bytes);
  }
  shared_chunk(to, true, instruction);
  begin_flight(to);
  queue.copies.push_back(copy);
  queue.last_instruction = instruction;
}

void fake_commit_copies() { copy_queues[running_thread()].open_group++; }

void fake_wait_for_copies(int pending_groups) {
  CopyQueue& queue = copy_queues[running_thread()];
  for (; !queue.copies.empty() && queue.copies.front().group < queue.open_group - pending_groups; queue.copies.pop_front()) {
    end_flight(queue.copies.front().to, queue.copies.front().bytes);
  }
}

}  // namespace fakedriver
