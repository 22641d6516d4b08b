// What a compiled kernel and the driver know of each other. Like a kernel, it includes nothing.

namespace fakedriver {

constexpr int kWarpSize = 32;
constexpr int kMaxBlockThreads = 1024;

// Each __shared__ variable starts a slot of this size, so that straying from one reaches no other.
constexpr unsigned long kSharedSlot = 1 << 16;

struct Index {
  unsigned x, y, z;
};

struct Position {
  Index thread, block, block_size, grid_size;
};

struct Parameter {
  unsigned char bytes;
  bool is_pointer;
};

// A module exports one for each kernel, as fake_entry_NAME.
struct Entry {
  void (*run)(const unsigned long long* arguments);
  const Parameter* parameters;
  int parameter_count;
  int max_threads;
};

enum class Collective { kSync, kBallot, kShuffle, kAligned };

enum class Multiplicand { kBfloat16, kTf32 };

struct Registers {
  unsigned r0, r1, r2, r3;
};

extern "C" {
void fake_barrier(int line);
// Waits for the lanes in mask. A shuffle returns the value of lane source.
unsigned long long fake_collective(Collective kind, unsigned mask, unsigned long long value, int source);

// The instructions of ptx.h that involve more than one thread's registers. Shared addresses are 32 bits wide.
Registers fake_mma(Multiplicand type, unsigned a0, unsigned a1, unsigned a2, unsigned a3, unsigned b0, unsigned b1, float c0,
                   float c1, float c2, float c3);
Registers fake_ldmatrix(unsigned address, bool transposed);
void fake_copy_async(unsigned to, const void* from, int bytes, unsigned from_bytes);
void fake_commit_copies();
void fake_wait_for_copies(int pending_groups);
}

}  // namespace fakedriver
