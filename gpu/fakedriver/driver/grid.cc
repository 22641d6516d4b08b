// Runs a grid, a block at a time. Each thread is a fiber that runs until it must wait for others.

#include <pmmintrin.h>

#include <array>
#include <optional>

#include "driver/driver.h"
#include "driver/fiber.h"
#include "driver/kernel.h"

extern "C" {
fakedriver::Position fake_position;
}

namespace fakedriver {
namespace {

// Not a power of two, so that the stacks' tops do not share cache sets.
constexpr size_t kStackBytes = (128 << 10) + 320;
alignas(64) char stacks[kMaxBlockThreads][kStackBytes];

struct Thread {
  Index index;
  Fiber fiber;  // null until it starts
  char* stack;
  const void* waits_at;
  // Its part in a collective.
  Collective kind;
  unsigned mask;
  int source;
  unsigned long long value, result;
  WarpInstruction execute;  // of Collective::kAligned, whose value points to its operands
};

// Sets of lanes.
struct Warp {
  unsigned present, ready, in_collective, returned;
};

// Sets the processor's handling of denormals for as long as it lives.
class DenormalMode {
 public:
  explicit DenormalMode(bool flush) {
    constexpr unsigned kFlush = _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON;
    _mm_setcsr(flush ? saved_ | kFlush : saved_ & ~kFlush);
  }
  ~DenormalMode() { _mm_setcsr(saved_); }

 private:
  const unsigned saved_ = _mm_getcsr();
};

class Scheduler {
 public:
  void begin(const Launch& launch) {
    launch_ = &launch;
    failure_.reset();
    count_ = 0;
    free_stacks_.clear();
    for (unsigned z = 0; z < launch.block.z; z++) {
      for (unsigned y = 0; y < launch.block.y; y++) {
        for (unsigned x = 0; x < launch.block.x; x++) {
          free_stacks_.push_back(stacks[count_]);
          threads_[count_++].index = {x, y, z};
        }
      }
    }
  }

  void run_block() {
    const int warps = (count_ + kWarpSize - 1) / kWarpSize;
    for (int w = 0; w < warps; w++) {
      const unsigned lanes = ~0u >> std::max(0, (w + 1) * kWarpSize - count_);
      warps_[w] = {lanes, 0, 0, 0};
    }
    for (int t = 0; t < count_; t++) threads_[t].fiber = nullptr;
    begin_shared_block();
    do {
      at_barrier_ = 0;
      for (int w = 0; w < warps; w++) run_warp(w);
      if (at_barrier_ != 0 && at_barrier_ != count_) {
        fail(CUDA_ERROR_LAUNCH_FAILED,
             format("only %d of %d threads reach this __syncthreads", at_barrier_, count_), barrier_);
      }
      order_block();
    } while (at_barrier_ != 0);
  }

  void barrier(int line, const void* instruction) {
    if (at_barrier_++ == 0) {
      barrier_line_ = line;
      barrier_ = instruction;
    } else if (line != barrier_line_) {
      fault(CUDA_ERROR_LAUNCH_FAILED, format("other threads wait at the __syncthreads of line %d", barrier_line_), instruction);
    }
    suspend();
  }

  unsigned long long collective(Collective kind, unsigned mask, unsigned long long value, int source, const void* instruction) {
    Thread& thread = threads_[running_];
    Warp& warp = warps_[running_ / kWarpSize];
    const unsigned lane = 1u << running_ % kWarpSize;
    mask &= warp.present;
    if (!(mask & lane)) fault(CUDA_ERROR_LAUNCH_FAILED, "the mask leaves out the calling lane", instruction);
    if (kind == Collective::kShuffle && !(mask >> source & 1)) {
      fault(CUDA_ERROR_LAUNCH_FAILED, format("a shuffle reads lane %d, which takes no part", source), instruction);
    }
    thread.kind = kind;
    thread.mask = mask;
    thread.source = source;
    thread.value = value;
    thread.waits_at = instruction;
    warp.in_collective |= lane;
    if ((warp.in_collective & mask) == mask) complete_collective(thread);
    suspend();
    return thread.result;
  }

  void aligned(WarpInstruction execute, void* operands, const void* instruction) {
    if (warps_[running_ / kWarpSize].present != ~0u) fault(CUDA_ERROR_LAUNCH_FAILED, "this instruction needs a whole warp", instruction);
    threads_[running_].execute = execute;
    collective(Collective::kAligned, ~0u, uintptr_t(operands), 0, instruction);
  }

  [[noreturn]] void abandon(CUresult code, const std::string& why, const void* instruction) {
    failure_ = Failure{code, why, instruction};
    suspend();
    __builtin_unreachable();
  }

  int running() const { return running_; }
  bool on_stack(uintptr_t at) const { return at - uintptr_t(threads_[running_].stack) < kStackBytes; }

 private:
  struct Failure {
    CUresult code;
    std::string why;
    const void* instruction;
  };

  static void thread_main();

  // Runs each lane until it returns or reaches a barrier.
  void run_warp(int w) {
    Warp& warp = warps_[w];
    warp.ready = warp.present & ~warp.returned;
    while (warp.ready) {
      const int lane = __builtin_ctz(warp.ready);
      warp.ready &= warp.ready - 1;
      resume(w * kWarpSize + lane);
    }
    if (warp.in_collective) {
      running_ = w * kWarpSize + __builtin_ctz(warp.in_collective);
      const Thread& stuck = threads_[running_];
      fail(CUDA_ERROR_LAUNCH_FAILED,
           format("not all lanes of the mask %#x reach this warp operation with that mask", stuck.mask), stuck.waits_at);
    }
  }

  void resume(int t) {
    Thread& thread = threads_[running_ = t];
    if (!thread.fiber) {
      thread.stack = free_stacks_.back();
      free_stacks_.pop_back();
      thread.fiber = new_fiber(thread.stack + kStackBytes, thread_main);
    }
    fake_position.thread = thread.index;
    fake_switch(&host_, thread.fiber);
    if (failure_) fail(failure_->code, failure_->why, failure_->instruction);
  }

  void suspend() { fake_switch(&threads_[running_].fiber, host_); }

  // Releases the lanes that last names, if all wait in the same collective as it does.
  void complete_collective(const Thread& last) {
    const int w = running_ / kWarpSize;
    Thread* lanes = &threads_[w * kWarpSize];
    unsigned votes = 0;
    for (unsigned rest = last.mask; rest; rest &= rest - 1) {
      const Thread& other = lanes[__builtin_ctz(rest)];
      if (other.kind != last.kind || other.mask != last.mask) return;
      if (other.value) votes |= rest & -rest;
    }
    for (unsigned rest = last.mask; rest; rest &= rest - 1) {
      Thread& other = lanes[__builtin_ctz(rest)];
      other.result = last.kind == Collective::kShuffle ? lanes[other.source].value : votes;
    }
    if (last.kind == Collective::kSync) order_lanes(w, last.mask);
    if (last.kind == Collective::kAligned) execute_aligned(lanes, last);
    warps_[w].in_collective &= ~last.mask;
    warps_[w].ready |= last.mask;
  }

  void execute_aligned(const Thread* lanes, const Thread& last) {
    void* operands[kWarpSize];
    for (int lane = 0; lane < kWarpSize; lane++) {
      const void* at = lanes[lane].waits_at;
      // g++ may have made two copies of one instruction.
      if (at != last.waits_at && launch_->library->source_of(at) != launch_->library->source_of(last.waits_at)) {
        fault(CUDA_ERROR_LAUNCH_FAILED, format("lane %d is at another .aligned instruction", lane), last.waits_at);
      }
      operands[lane] = (void*)lanes[lane].value;
    }
    last.execute(operands);
  }

  [[noreturn]] void fail(CUresult code, const std::string& why, const void* instruction) const {
    const Index block = fake_position.block, thread = threads_[running_].index;
    throw Refusal{code, format("block (%u,%u,%u), thread (%u,%u,%u): %s, at %s", block.x, block.y, block.z, thread.x,
                               thread.y, thread.z, why.c_str(), launch_->library->source_of(instruction).c_str())};
  }

  const Launch* launch_;
  std::array<Thread, kMaxBlockThreads> threads_;
  std::array<Warp, kMaxBlockThreads / kWarpSize> warps_;
  std::vector<char*> free_stacks_;  // Threads that never wait all use the last one, which stays in cache.
  int count_, running_;
  int at_barrier_, barrier_line_;
  const void* barrier_;
  Fiber host_;
  std::optional<Failure> failure_;
} scheduler;

void Scheduler::thread_main() {
  Scheduler& s = scheduler;
  s.launch_->entry->run(s.launch_->arguments.data());
  end_copies();
  s.warps_[s.running_ / kWarpSize].returned |= 1u << s.running_ % kWarpSize;
  s.free_stacks_.push_back(s.threads_[s.running_].stack);
  s.suspend();
}

}  // namespace

void run_grid(const Launch& launch) {
  const DenormalMode mode(launch.flush_denormals);
  begin_accesses(launch);
  begin_shared(launch);
  begin_copies();
  scheduler.begin(launch);
  const Index grid = launch.grid;
  fake_position.grid_size = grid;
  fake_position.block_size = launch.block;

  // Blocks run in no promised order. Every other grid runs backwards, to expose a kernel that expects one.
  static bool backwards = false;
  backwards = !backwards;
  const size_t blocks = size_t(grid.x) * grid.y * grid.z;
  for (size_t i = 0; i < blocks; i++) {
    const size_t b = backwards ? blocks - 1 - i : i;
    fake_position.block = {unsigned(b % grid.x), unsigned(b / grid.x % grid.y), unsigned(b / grid.x / grid.y)};
    scheduler.run_block();
  }
}

void fault(CUresult code, const std::string& why, const void* instruction) { scheduler.abandon(code, why, instruction); }
void run_aligned(WarpInstruction execute, void* operands, const void* instruction) { scheduler.aligned(execute, operands, instruction); }
int running_thread() { return scheduler.running(); }
bool on_running_stack(uintptr_t at) { return scheduler.on_stack(at); }

void fake_barrier(int line) { scheduler.barrier(line, __builtin_return_address(0)); }

unsigned long long fake_collective(Collective kind, unsigned mask, unsigned long long value, int source) {
  return scheduler.collective(kind, mask, value, source, __builtin_return_address(0));
}

}  // namespace fakedriver
