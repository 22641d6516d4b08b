// ir.Attention and its gradient, without tensor cores and for any shapes,
// after FlashAttention-2 (Dao, 2023): scores exist one tile at a time, and are recomputed
// from log_totals [B Heads Tq] on the way back.
//
// A block owns some rows (queries, or keys for dk and dv) of one head of one sequence,
// and walks over the other side in tiles. So every result has one writer. A head's width
// passes through shared memory in chunks, and may be anything: a block makes Chunks
// chunks of its result, and blockIdx.y says which where a head has more.
#include "attention.cuh"

// The threads of a block are kGroups groups of kLanes. Group g owns the rows g, g+kGroups
// and so on. Lane l scores the tile's rows l, l+kLanes and so on against them, and makes
// columns 2l and 2l+1 of each chunk.
constexpr int kGroups = 8, kLanes = 16;
constexpr int kThreads = kGroups * kLanes;  // attentionThreads in attention.go
constexpr int kPerLane = 4, kTile = kPerLane * kLanes;
constexpr int kChunk = 2 * kLanes;

// Rows in shared memory are padded so that a warp's accesses fall into different banks.
using ChunkRow = float[kChunk + 4];
using WeightRow = float[kTile + kLanes];

// A block's shared memory, where a thread owns Own rows and has Mixed rows of weights.
template <int Own, int Mixed>
struct alignas(16) Stage {
  ChunkRow own[Own * kGroups];
  ChunkRow tile[kTile];
  WeightRow weights[Mixed * kGroups];
};

__device__ __forceinline__ int own_row(int i) { return threadIdx.x / kLanes + i * kGroups; }
__device__ __forceinline__ int tile_row(int j) { return threadIdx.x % kLanes + j * kLanes; }

// Folds x over a group, all of whose lanes get the result.
template <class Fold>
__device__ __forceinline__ float group_fold(float x) {
#pragma unroll
  for (int distance = kLanes / 2; distance > 0; distance /= 2) {
    x = Fold::of(x, __shfl_xor_sync(kAllLanes, x, distance));
  }
  return x;
}

// The score of a query and a key with that dot product, or -∞ if the query does not see the key.
__device__ __forceinline__ float score(const Head& head, int query, int key, float dot) {
  const Problem& p = head.p;
  if (query >= p.queries || !head.keys_of(query).has(key)) return -infinity();
  return p.bias ? dot * p.scale + head.bias()[(i64)query * p.keys + key] : dot * p.scale;
}

// What dropout multiplies a weight by.
__device__ __forceinline__ float dropout_factor(const Head& head, int query, int key) {
  if (head.p.dropout == 0) return 1.0f;
  return head.keeps(query, key) ? 1.0f / (1.0f - head.p.dropout) : 0.0f;
}

// blockIdx.x is (block of rows, sequence, head). These return the last two, and the first of a
// block of n queries. The last queries go first, since a causal mask leaves them the most work.
__device__ __forceinline__ int query_head(const Problem& p) { return blockIdx.x % (p.batch * p.heads); }
__device__ __forceinline__ int first_query(const Problem& p, int n) {
  return ((p.queries - 1) / n - (int)(blockIdx.x / (p.batch * p.heads))) * n;
}

// Copies the chunk at a column of N rows to shared memory, a warp to a row.
template <int N>
__device__ __forceinline__ void stage_chunk(ChunkRow (&to)[N], const Rows& from, int column) {
  static_assert(kChunk == kWarp, "a lane copies one column");
  constexpr int kWarps = kThreads / kWarp;
  const int lane = threadIdx.x % kWarp, warp = threadIdx.x / kWarp;
  const int count = column + lane < from.width ? from.count - warp : 0;
  unsigned at = warp * from.stride + column + lane;
  float values[N / kWarps];  // All loads are in flight before the first store waits for one.
#pragma unroll
  for (int i = 0; i < N; i += kWarps, at += kWarps * from.stride) {
    values[i / kWarps] = i < count ? load_constant(from.first + at) : 0.0f;
  }
#pragma unroll
  for (int i = 0; i < N; i += kWarps) to[i + warp][lane] = values[i / kWarps];
}

// Sets dots [own tile] = own · tileᵀ.
template <int Own, int Mixed>
__device__ __forceinline__ void dot_rows(Stage<Own, Mixed>& stage, float (&dots)[Own][kPerLane], const Rows& own,
                                         const Rows& tile) {
#pragma unroll
  for (int i = 0; i < Own * kPerLane; i++) dots[i / kPerLane][i % kPerLane] = 0.0f;
#pragma unroll 1
  for (int column = 0; column < own.width; column += kChunk) {
    __syncthreads();
    stage_chunk(stage.own, own, column);
    stage_chunk(stage.tile, tile, column);
    __syncthreads();
#pragma unroll 2
    for (int d = 0; d < kChunk; d += 4) {
      Pack<4> right[kPerLane];
#pragma unroll
      for (int j = 0; j < kPerLane; j++) right[j] = load_pack<4>(&stage.tile[tile_row(j)][d]);
#pragma unroll
      for (int i = 0; i < Own; i++) {
        const Pack<4> left = load_pack<4>(&stage.own[own_row(i)][d]);
#pragma unroll
        for (int n = 0; n < 4 * kPerLane; n++) dots[i][n / 4] += left.at[n % 4] * right[n / 4].at[n % 4];
      }
    }
  }
}

// A Result is a thread's part of one row of a block's result.
template <int Chunks>
struct Result {
  float at[Chunks][2];

  static __device__ __forceinline__ int column(int chunk) { return (blockIdx.y * Chunks + chunk) * kChunk; }

  __device__ __forceinline__ void scale(float factor) {
#pragma unroll
    for (int n = 0; n < 2 * Chunks; n++) at[n / 2][n % 2] *= factor;
  }
  __device__ __forceinline__ void add(float factor, const Result& other) {
#pragma unroll
    for (int n = 0; n < 2 * Chunks; n++) at[n / 2][n % 2] += factor * other.at[n / 2][n % 2];
  }
  __device__ __forceinline__ void store(Element* row, int width) const {
#pragma unroll
    for (int n = 0; n < 2 * Chunks; n++) {
      const int d = column(n / 2) + threadIdx.x % kLanes * 2 + n % 2;
      if (d < width) ::store(row + d, at[n / 2][n % 2]);
    }
  }
};

// Adds weights [mixed tile] · tile to sums.
template <int Own, int Mixed, int Chunks>
__device__ __forceinline__ void mix_rows(Stage<Own, Mixed>& stage, Result<Chunks> (&sums)[Mixed],
                                         const float (&weights)[Mixed][kPerLane], const Rows& tile) {
#pragma unroll
  for (int chunk = 0; chunk < Chunks; chunk++) {
    const int column = Result<Chunks>::column(chunk);
    if (chunk > 0 && column >= tile.width) break;
    __syncthreads();
    stage_chunk(stage.tile, tile, column);
    if (chunk == 0) {
#pragma unroll
      for (int n = 0; n < Mixed * kPerLane; n++) {
        stage.weights[own_row(n / kPerLane)][tile_row(n % kPerLane)] = weights[n / kPerLane][n % kPerLane];
      }
    }
    __syncthreads();
#pragma unroll 2
    for (int t = 0; t < kTile; t += 4) {
      Pack<2> right[4];
#pragma unroll
      for (int j = 0; j < 4; j++) right[j] = load_pack<2>(&stage.tile[t + j][threadIdx.x % kLanes * 2]);
#pragma unroll
      for (int i = 0; i < Mixed; i++) {
        const Pack<4> left = load_pack<4>(&stage.weights[own_row(i)][t]);
#pragma unroll
        for (int n = 0; n < 8; n++) sums[i].at[chunk][n % 2] += left.at[n / 2] * right[n / 2].at[n % 2];
      }
    }
  }
}

// Makes y [B Tq D] and log_totals. Each row keeps its largest score so far, and its sums
// are rescaled when that grows.
template <int Own, int Chunks>
__device__ __forceinline__ void attend(const Problem& p, Element* y, float* log_totals) {
  __shared__ Stage<Own, Own> stage;
  const Head head{p, query_head(p)};
  const int first = first_query(p, Own * kGroups), end = head.keys_of(first + Own * kGroups - 1).end;
  Result<Chunks> sums[Own] = {};
  float tops[Own], totals[Own] = {};
#pragma unroll
  for (int i = 0; i < Own; i++) tops[i] = kLowest;

  for (int key = head.keys_of(first).first; key < end; key += kTile) {
    float weights[Own][kPerLane];
    dot_rows(stage, weights, head.per_query(p.q, first), head.per_key(p.k, key));
#pragma unroll
    for (int i = 0; i < Own; i++) {
      float top = tops[i];
#pragma unroll
      for (int j = 0; j < kPerLane; j++) {
        weights[i][j] = score(head, first + own_row(i), key + tile_row(j), weights[i][j]);
        top = Max::of(top, weights[i][j]);
      }
      top = group_fold<Max>(top);
      const float decay = __expf(tops[i] - top);
      tops[i] = top;
      totals[i] *= decay;
      sums[i].scale(decay);
#pragma unroll
      for (int j = 0; j < kPerLane; j++) {
        weights[i][j] = __expf(weights[i][j] - top);
        totals[i] += weights[i][j];
        weights[i][j] *= dropout_factor(head, first + own_row(i), key + tile_row(j));
      }
    }
    mix_rows(stage, sums, weights, head.per_key(p.v, key));
  }

#pragma unroll
  for (int i = 0; i < Own; i++) totals[i] = Max::of(group_fold<Sum>(totals[i]), 1.0f);  // It is 0 if the bias hides every key.
#pragma unroll
  for (int i = 0; i < Own; i++) {
    const int query = first + own_row(i);
    if (query >= p.queries) break;
    sums[i].scale(1.0f / totals[i]);
    sums[i].store(y + head.query_offset(query), p.width);
    if (blockIdx.y == 0 && tile_row(0) == 0) log_totals[head.statistic(query)] = tops[i] + logf(totals[i]);
  }
}

// Makes dq [B Tq D] and means [B Heads Tq]. With the weights w and their gradient
// dw = dy·vᵀ, a query's mean is Σ w·dw, and the gradient of its scores is w·(dw - mean).
// The mean is known only at the end, so Σ w·dw·k and Σ w·k are kept apart until then.
template <int Own, int Chunks>
__device__ __forceinline__ void query_grad(const Problem& p, const float* log_totals, const Element* dy, float* means,
                                           Element* dq) {
  __shared__ Stage<Own, 2 * Own> stage;
  const Head head{p, query_head(p)};
  const int first = first_query(p, Own * kGroups), end = head.keys_of(first + Own * kGroups - 1).end;
  Result<Chunks> sums[2 * Own] = {};
  float log_total[Own], mean[Own] = {};
#pragma unroll
  for (int i = 0; i < Own; i++) log_total[i] = log_totals[head.statistic(min(first + own_row(i), p.queries - 1))];

  for (int key = head.keys_of(first).first; key < end; key += kTile) {
    float scores[Own][kPerLane], dw[Own][kPerLane], weights[2 * Own][kPerLane];
    dot_rows(stage, scores, head.per_query(p.q, first), head.per_key(p.k, key));
    dot_rows(stage, dw, head.per_query(dy, first), head.per_key(p.v, key));
#pragma unroll
    for (int i = 0; i < Own; i++) {
#pragma unroll
      for (int j = 0; j < kPerLane; j++) {
        weights[Own + i][j] = __expf(score(head, first + own_row(i), key + tile_row(j), scores[i][j]) - log_total[i]);
        weights[i][j] = weights[Own + i][j] * dw[i][j] * dropout_factor(head, first + own_row(i), key + tile_row(j));
        mean[i] += weights[i][j];
      }
    }
    mix_rows(stage, sums, weights, head.per_key(p.k, key));
  }

#pragma unroll
  for (int i = 0; i < Own; i++) mean[i] = group_fold<Sum>(mean[i]);
#pragma unroll
  for (int i = 0; i < Own; i++) {
    const int query = first + own_row(i);
    if (query >= p.queries) break;
    sums[i].add(-mean[i], sums[Own + i]);
    sums[i].scale(p.scale);
    sums[i].store(dq + head.query_offset(query), p.width);
    if (blockIdx.y == 0 && tile_row(0) == 0) means[head.statistic(query)] = mean[i];
  }
}

// Adds one head's part of the gradients of the keys from first on, and writes those of its scores if d_bias is set.
template <int Own, int Chunks>
__device__ __forceinline__ void add_key_grad(Stage<Own, Own>& stage, const Head& head, int first, const float* log_totals,
                                             const Element* dy, const float* means, Result<Chunks> (&dk)[Own],
                                             Result<Chunks> (&dv)[Own], float* d_bias) {
  const Problem& p = head.p;
  int begin = head.queries_of(min(first, head.length - 1)).first;
  int end = head.queries_of(min(first + Own * kGroups, head.length) - 1).end;
  if (first >= head.length) end = 0;
  if (d_bias) begin = 0, end = p.queries;  // It needs its zeros too.

  for (int tile = begin; tile < end; tile += kTile) {
    float weights[Own][kPerLane], d_scores[Own][kPerLane];
    dot_rows(stage, weights, head.per_key(p.k, first), head.per_query(p.q, tile));
    dot_rows(stage, d_scores, head.per_key(p.v, first), head.per_query(dy, tile));
#pragma unroll
    for (int j = 0; j < kPerLane; j++) {
      const int query = tile + tile_row(j);
      const i64 at = head.statistic(min(query, p.queries - 1));
      const float log_total = log_totals[at], mean = means[at];
#pragma unroll
      for (int i = 0; i < Own; i++) {
        const int key = first + own_row(i);
        const float weight = __expf(score(head, query, key, weights[i][j]) - log_total), kept = dropout_factor(head, query, key);
        weights[i][j] = weight * kept;
        d_scores[i][j] = weight * (d_scores[i][j] * kept - mean);
        if (d_bias && blockIdx.y == 0 && query < p.queries && key < p.keys) d_bias[at * p.keys + key] = d_scores[i][j];
      }
    }
    mix_rows(stage, dv, weights, head.per_query(dy, tile));
    mix_rows(stage, dk, d_scores, head.per_query(p.q, tile));
  }
}

// Makes dk and dv from query_grad's means. Keys that no query sees get zeros.
// blockIdx.x is (block of keys, sequence, head of the keys).
template <int Own, int Chunks>
__device__ __forceinline__ void key_grad(const Problem& p, const float* log_totals, const Element* dy, const float* means,
                                         Element* dk, Element* dv, float* d_bias) {
  __shared__ Stage<Own, Own> stage;
  const int key_heads = p.batch * p.heads / p.group;
  const int first = blockIdx.x / key_heads * Own * kGroups, first_head = blockIdx.x % key_heads * p.group;
  Result<Chunks> dk_sums[Own] = {}, dv_sums[Own] = {};
#pragma unroll 1
  for (int index = first_head; index < first_head + p.group; index++) {
    add_key_grad(stage, Head{p, index}, first, log_totals, dy, means, dk_sums, dv_sums, d_bias);
  }

  const Head head{p, first_head};
#pragma unroll
  for (int i = 0; i < Own; i++) {
    const int key = first + own_row(i);
    if (key >= p.keys) break;
    dk_sums[i].scale(p.scale);
    dk_sums[i].store(dk + head.key_offset(key), p.width);
    dv_sums[i].store(dv + head.key_offset(key), p.width);
  }
}

// A block makes ROWS×COLUMNS of its results. RESIDENT blocks fit on a multiprocessor at
// once, which caps their registers.
#define ATTENTION_KERNELS(ROWS, COLUMNS, RESIDENT)                                                              \
  extern "C" __global__ void __launch_bounds__(kThreads, RESIDENT)                                              \
      attention_##ROWS##x##COLUMNS(PROBLEM_PARAMS, Element* y, float* log_totals) {                             \
    attend<ROWS / kGroups, COLUMNS / kChunk>(PROBLEM, y, log_totals);                                           \
  }                                                                                                             \
  extern "C" __global__ void __launch_bounds__(kThreads, RESIDENT) attention_query_grad_##ROWS##x##COLUMNS(     \
      PROBLEM_PARAMS, const float* log_totals, const Element* dy, float* means, Element* dq) {                  \
    query_grad<ROWS / kGroups, COLUMNS / kChunk>(PROBLEM, log_totals, dy, means, dq);                           \
  }                                                                                                             \
  extern "C" __global__ void __launch_bounds__(kThreads, RESIDENT) attention_key_grad_##ROWS##x##COLUMNS(       \
      PROBLEM_PARAMS, const float* log_totals, const Element* dy, const float* means, Element* dk, Element* dv, \
      float* d_bias) {                                                                                          \
    key_grad<ROWS / kGroups, COLUMNS / kChunk>(PROBLEM, log_totals, dy, means, dk, dv, d_bias);                 \
  }

// As attentionTile in attention.go picks them.
ATTENTION_KERNELS(16, 32, 3)
ATTENTION_KERNELS(32, 32, 2)
ATTENTION_KERNELS(32, 64, 2)
ATTENTION_KERNELS(32, 128, 2)
