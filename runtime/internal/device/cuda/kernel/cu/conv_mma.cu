// The matmul of a Problem of conv.cuh, on the tensor cores. A and B have one type. Their channels
// and filters come in whole, aligned chunks, which conv_mma.go sees to, and it chooses these macros.
#ifndef TILE
#define A_TYPE bfloat16
#define B_TYPE bfloat16
#define C_TYPE bfloat16
#define TILE 128, 128, 64, 64
#endif

#include "conv.cuh"
#include "mma.cuh"

constexpr int kThreads = 128, kChunk = kChunkOf<A>;

// A slab is this much of the depth. kStages of them are in shared memory, or on their way there.
constexpr int kSlabDepth = 4 * kChunk, kStages = 3;

// A block makes Rows×Columns of C, and each of its warps WarpRows×WarpColumns.
template <int Rows, int Columns, int WarpRows, int WarpColumns>
struct Tile {
  static constexpr int kRows = Rows, kColumns = Columns, kWarpRows = WarpRows, kWarpColumns = WarpColumns;
  static_assert(Rows / WarpRows * (Columns / WarpColumns) * kWarp == kThreads, "the warps must cover the tile");
};

// A Slab has Sides rows of A, or columns of B. It is laid out as they are in global memory, so that
// chunks are copied whole. Adjacent threads copy adjacent chunks, and each thread kCopies of them.
template <int Sides, bool RunsDeep>
struct Slab {
  static constexpr int kLines = RunsDeep ? Sides : kSlabDepth, kLength = RunsDeep ? kSlabDepth : Sides;
  static constexpr int kAcross = kLength / kChunk, kDown = kThreads / kAcross, kCopies = kLines / kDown;
  using Matrix = SharedMatrix<A, kLength + (RunsDeep ? kChunk : 8)>;
  static constexpr unsigned kBytes = kLines * Matrix::kRowBytes;
  static_assert(kLines % kDown == 0, "the copies must cover the slab");
  Matrix matrix;

  static __device__ __forceinline__ int line(int copy) { return threadIdx.x / kAcross + copy * kDown; }
  static __device__ __forceinline__ int along() { return threadIdx.x % kAcross * kChunk; }
  static __device__ __forceinline__ int side(int copy) { return RunsDeep ? line(copy) : along(); }
  static __device__ __forceinline__ int step(int copy) { return RunsDeep ? along() : line(copy); }

  __device__ __forceinline__ unsigned target(int copy) const { return matrix.from(line(copy), along()).address(); }

  __device__ __forceinline__ auto operand_from(int first_side) const {
    if constexpr (RunsDeep) return BySide<Matrix>{matrix.from(first_side)};
    else return ByDepth<Matrix>{matrix.from(0, first_side)};
  }
};

// Makes a tile of C. blockIdx.x counts the tiles of columns fastest, so that those which gather
// the same pixels run together.
//
// The places of the steps are worked out by all threads at once, in rounds of kThreads steps.
// A table holds two rounds: the one that is being copied, and the next.
template <class T, class Problem>
__device__ __forceinline__ void implicit_gemm(const Problem& p, const Epilogue& epilogue = {}) {
  using ASlab = Slab<T::kRows, Problem::kARunsDeep>;
  using BSlab = Slab<T::kColumns, Problem::kBRunsDeep>;
  using Result = Sums<T::kWarpRows, T::kWarpColumns>;
  constexpr int kTable = 2 * kThreads;
  constexpr unsigned kStageBytes = ASlab::kBytes + BSlab::kBytes;
  static_assert((kStages - 1) * kSlabDepth < kThreads && T::kRows <= kThreads, "a thread works out one place");
  Place* steps = (Place*)shared_chunks;
  Place* rows = steps + kTable;
  constexpr unsigned kFirstStage = (kTable + T::kRows) * sizeof(Place);

  const int thread = threadIdx.x, across = (p.columns + T::kColumns - 1) / T::kColumns;
  const int first_row = blockIdx.x / across * T::kRows, first_column = blockIdx.x % across * T::kColumns;
  if (first_row >= p.rows) return;
  const Place nowhere = {0, kNowhere, 0, 0};
  const auto place_steps = [&](int first) {
    const int step = first + thread;
    steps[(unsigned)step % kTable] = step < p.depth ? p.step(step) : nowhere;
  };
  if (thread < T::kRows) rows[thread] = first_row + thread < p.rows ? p.row(first_row + thread) : nowhere;
  place_steps(0);
  __syncthreads();

  Place own_rows[ASlab::kCopies];
#pragma unroll
  for (int i = 0; i < ASlab::kCopies; i++) own_rows[i] = rows[ASlab::side(i)];

  const auto copy_slabs = [&](int depth, int stage) {
    const ASlab a{{kFirstStage + stage * kStageBytes}};
    const BSlab b{{a.matrix.start + ASlab::kBytes}};
    const Place* slab_steps = steps + (unsigned)depth % kTable;
    Place a_steps[ASlab::kCopies], b_steps[BSlab::kCopies];  // All are read before a copy, which the compiler moves nothing over.
#pragma unroll
    for (int i = 0; i < ASlab::kCopies; i++) a_steps[i] = slab_steps[a.step(i)];
#pragma unroll
    for (int i = 0; i < BSlab::kCopies; i++) b_steps[i] = slab_steps[b.step(i)];
#pragma unroll
    for (int i = 0; i < ASlab::kCopies; i++) {
      const unsigned y = own_rows[i].y + a_steps[i].y, x = own_rows[i].x + a_steps[i].x;  // What is negative becomes large.
      copy_async(a.target(i), p.a + (own_rows[i].offset + a_steps[i].offset), y < (unsigned)p.height && x < (unsigned)p.width);
    }
#pragma unroll
    for (int i = 0; i < BSlab::kCopies; i++) {
      const unsigned column = first_column + b.side(i);
      copy_async(b.target(i), p.b + (b_steps[i].line + column * p.b_stride), b_steps[i].y != kNowhere && column < (unsigned)p.columns);
    }
    if (depth % kThreads == 0) place_steps(depth + kThreads);
  };

#pragma unroll 1
  for (int stage = 0; stage < kStages - 1; stage++) {
    if (stage * kSlabDepth < p.depth) copy_slabs(stage * kSlabDepth, stage);
    commit_copies();
  }
  const int warp = warp_index(), warps_across = T::kColumns / T::kWarpColumns;
  const int warp_row = warp / warps_across * T::kWarpRows, warp_column = warp % warps_across * T::kWarpColumns;
  Result sums;
#pragma unroll 1
  for (int depth = 0, stage = 0; depth < p.depth; depth += kSlabDepth, stage = (stage + 1) % kStages) {
    wait_for_copies<kStages - 2>();
    __syncthreads();  // This stage has arrived, and the one before it is free.
    const int ahead = depth + (kStages - 1) * kSlabDepth;
    if (ahead < p.depth) copy_slabs(ahead, (stage + kStages - 1) % kStages);
    commit_copies();
    const ASlab a{{kFirstStage + stage * kStageBytes}};
    const BSlab b{{a.matrix.start + ASlab::kBytes}};
    sums.template add_matmul<kSlabDepth>(a.operand_from(warp_row), b.operand_from(warp_column));
  }

  const int own_column = first_column + warp_column;
  if (epilogue.bias != nullptr) {
    with_type(epilogue.bias, epilogue.narrow_bias, [&](const auto* bias) {
      Result::each([&](int i, int j) { sums.at(i, j) += load_constant(bias + epilogue.first + min(own_column + Result::column(j), p.columns - 1)); });
    });
  }
  Result::each([&](int i, int j) { sums.at(i, j) = epilogue.finish(sums.at(i, j)); });
#pragma unroll
  for (int i = 0; i < Result::kRows; i++) {
    const Place row = rows[warp_row + Result::row(i)];
    sums.store_row(i, p.c + row.line + own_column, p.columns - own_column, row.y != kNowhere);
  }
}

// The grid is (tiles, 1, groups by phases or shares). PASS leaves all but one kernel out.

#if !defined(PASS) || PASS == 0
extern "C" __global__ void __launch_bounds__(kThreads, kResident)
    conv_mma(WINDOW_PARAMS, int filters, const A* x, const B* w, const void* bias, int narrow_bias, int relu, C* y) {
  implicit_gemm<Tile<TILE>>(forward_problem(WINDOW, filters, x, w, y), forward_epilogue(WINDOW, filters, bias, narrow_bias, relu));
}
#endif

#if !defined(PASS) || PASS == 1
extern "C" __global__ void __launch_bounds__(kThreads, kResident)
    conv_input_grad_mma(WINDOW_PARAMS, int filters, const A* dy, const B* w, C* dx) {
  implicit_gemm<Tile<TILE>>(input_grad_problem(WINDOW, filters, dy, w, dx));
}
#endif

#if !defined(PASS) || PASS == 2
extern "C" __global__ void __launch_bounds__(kThreads, kResident)
    conv_filter_grad_mma(WINDOW_PARAMS, int filters, int share, const A* x, const B* dy, C* parts) {
  implicit_gemm<Tile<TILE>>(filter_grad_problem(WINDOW, filters, share, x, dy, parts));
}
#endif
