// Checks each access to shared memory: its bounds, that it reads what this block wrote, and
// that a barrier orders it with other threads' accesses to the same word.

#include <cstring>

#include "driver/driver.h"
#include "driver/kernel.h"

extern "C" {
alignas(16) char fake_dynamic_shared[fakedriver::kMaxOptInSharedBytes + fakedriver::kSharedSlot];
}

namespace fakedriver {
namespace {

// An access: the time, which each barrier advances, times kMaxBlockThreads, plus the thread.
using Stamp = uint64_t;

struct Word {
  Stamp write;
  Stamp flight;                 // when a cp.async to it began, or 0 once that has arrived
  Stamp first_read, last_read;  // of those that are not ordered with each other
};

struct Variable {
  size_t bytes = 0;
  bool used = false;  // by this launch
  Word* words = nullptr;
};

Stamp now = 0, block_start = 0, last_barrier = 0;
Stamp last_met[kMaxBlockThreads][kWarpSize];  // when a thread and a lane of its warp last were in a __syncwarp

// The module's variables, by slot from the first. Records of earlier blocks are too old to matter,
// so none is ever cleared.
uintptr_t first_slot = 0;
std::vector<Variable> slots;
std::vector<Word> slot_words;
Word dynamic_words[kMaxOptInSharedBytes / 4];
Variable dynamic_variable;
size_t shared_in_use = 0, shared_limit = 0;

Stamp tick() { return now += kMaxBlockThreads; }

bool precedes(Stamp access, unsigned thread) {
  if (access < last_barrier) return true;
  const unsigned other = access % kMaxBlockThreads;
  return other == thread || (other / kWarpSize == thread / kWarpSize && access < last_met[thread][other % kWarpSize]);
}

[[noreturn, gnu::cold]] void report_race(const char* does, const char* did, Stamp other, const void* instruction) {
  fault(CUDA_ERROR_LAUNCH_FAILED,
        format("race on shared memory: it %s what thread %d %s, with no barrier between", does, int(other % kMaxBlockThreads), did),
        instruction);
}

[[noreturn, gnu::cold]] void report_bounds(size_t offset, size_t bytes, size_t room, const void* instruction) {
  fault(CUDA_ERROR_ILLEGAL_ADDRESS,
        format("%zu bytes at offset %zu are out of bounds of %zu bytes of shared memory", bytes, offset, room), instruction);
}

[[noreturn, gnu::cold]] void report_uninitialised(const void* instruction) {
  fault(CUDA_ERROR_LAUNCH_FAILED, "read of uninitialised shared memory", instruction);
}

[[noreturn, gnu::cold]] void report_flight(Stamp flight, const void* instruction) {
  fault(CUDA_ERROR_LAUNCH_FAILED, format("thread %d has not waited for its cp.async to this place", int(flight % kMaxBlockThreads)), instruction);
}

[[gnu::cold]] void count_towards_limit(Variable& variable, const void* instruction) {
  variable.used = true;
  shared_in_use += variable.bytes;
  if (shared_in_use > shared_limit) {
    fault(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, format("the kernel uses more than %zu KiB of shared memory", shared_limit >> 10), instruction);
  }
}

[[gnu::always_inline]] inline void check_word(Word& word, bool writes, const void* instruction) {
  const unsigned thread = running_thread();
  if (word.flight >= block_start) report_flight(word.flight, instruction);
  if (!precedes(word.write, thread)) report_race(writes ? "overwrites" : "reads", "wrote", word.write, instruction);
  if (writes) {
    for (Stamp read : {word.first_read, word.last_read}) {
      if (!precedes(read, thread)) report_race("overwrites", "read", read, instruction);
    }
    word.write = now + thread;
  } else {
    if (word.write < block_start) report_uninitialised(instruction);
    (precedes(word.first_read, thread) ? word.first_read : word.last_read) = now + thread;
  }
}

}  // namespace

void begin_shared(const Launch& launch) {
  dynamic_variable = {launch.dynamic_shared, true, dynamic_words};
  shared_in_use = launch.dynamic_shared;
  shared_limit = launch.shared_limit;
  slots.clear();
  const auto& variables = launch.library->shared;
  if (variables.empty()) return;

  size_t words = 0;
  for (const auto& [at, bytes] : variables) words += (bytes + 3) / 4;
  if (slot_words.size() < words) slot_words.resize(words);
  first_slot = variables.begin()->first;
  slots.resize((variables.rbegin()->first - first_slot) / kSharedSlot + 1);
  Word* next = slot_words.data();
  for (const auto& [at, bytes] : variables) {
    slots[(at - first_slot) / kSharedSlot] = {bytes, false, next};
    next += (bytes + 3) / 4;
  }
}

void begin_shared_block() { block_start = last_barrier = tick(); }

void order_block() { last_barrier = tick(); }

void order_lanes(int warp, unsigned lanes) {
  tick();
  for (unsigned as = lanes; as; as &= as - 1) {
    Stamp* met = last_met[warp * kWarpSize + __builtin_ctz(as)];
    for (unsigned bs = lanes; bs; bs &= bs - 1) met[__builtin_ctz(bs)] = now;
  }
}

[[gnu::always_inline]] inline bool check_shared(uintptr_t at, size_t bytes, bool writes, const void* instruction) {
  Variable* variable;
  size_t offset;
  if (const size_t slot = (at - first_slot) / kSharedSlot; slot < slots.size()) {
    variable = &slots[slot];
    offset = (at - first_slot) % kSharedSlot;
  } else {
    variable = &dynamic_variable;
    offset = at - uintptr_t(fake_dynamic_shared);
    if (offset >= sizeof fake_dynamic_shared) return false;
  }
  if (offset + bytes > variable->bytes) report_bounds(offset, bytes, variable->bytes, instruction);
  if (!variable->used) count_towards_limit(*variable, instruction);
  Word* words = &variable->words[offset / 4];
  for (size_t i = 0; i < (bytes + 3) / 4; i++) check_word(words[i], writes, instruction);
  return true;
}

char* shared_chunk(unsigned address, bool writes, const void* instruction) {
  if (address % kChunkBytes != 0) fault(CUDA_ERROR_MISALIGNED_ADDRESS, "misaligned address in shared memory", instruction);
  if (size_t(address) + kChunkBytes > dynamic_variable.bytes) report_bounds(address, kChunkBytes, dynamic_variable.bytes, instruction);
  for (int i = 0; i < kChunkBytes / 4; i++) check_word(dynamic_words[address / 4 + i], writes, instruction);
  return fake_dynamic_shared + address;
}

void begin_flight(unsigned address) {
  for (int i = 0; i < kChunkBytes / 4; i++) dynamic_words[address / 4 + i].flight = now + running_thread();
}

void end_flight(unsigned address, const char* bytes) {
  memcpy(fake_dynamic_shared + address, bytes, kChunkBytes);
  for (int i = 0; i < kChunkBytes / 4; i++) {
    Word& word = dynamic_words[address / 4 + i];
    word.flight = 0;
    word.write = now + running_thread();
  }
}

}  // namespace fakedriver
