// What the kernels of ir.Attention share: its operands, and which keys a query sees.
// q and y are [B Tq D], and k and v [B Tk D/group]. They and their gradients are of type ELEMENT.
#pragma once

#include "common.cuh"
#include "element.cuh"
#include "noise.cuh"

#ifndef ELEMENT
#define ELEMENT float
#endif
using Element = ELEMENT;

// The pointers of what the op lacks are null.
struct Problem {
  int batch, heads, group, queries, keys, width;  // of a head
  int before, after;                              // how many keys a query sees on each side of its own
  float scale;
  const Element *q, *k, *v;
  const float *lengths, *offsets, *spans, *bias;
  int bias_batch, bias_heads;
  float dropout;
  u64 noise_key;
  i64 first_sample;
  const float *step_low, *step_high;
};

#define PROBLEM_PARAMS                                                                                       \
  int batch, int heads, int group, int queries, int keys, int width, int before, int after, float scale,     \
      const Element *q, const Element *k, const Element *v, const float *lengths, const float *offsets,      \
      const float *spans, const float *bias, int bias_batch, int bias_heads, float dropout, u64 noise_key,   \
      i64 first_sample, const float *step_low, const float *step_high
#define PROBLEM                                                                                        \
  (Problem{batch, heads, group, queries, keys, width, before, after, scale, q, k, v, lengths, offsets, \
           spans, bias, bias_batch, bias_heads, dropout, noise_key, first_sample, step_low, step_high})

// Rows are consecutive tokens of one head. Those from count on read as zeros.
struct Rows {
  const Element* first;
  int count, width, stride;
};

// A Range is the tokens in [first, end).
struct Range {
  int first, end;

  __device__ __forceinline__ bool has(int token) const { return token >= first && token < end; }
};

// It loses to every score, as -∞ does, but leaves no NaN in a difference.
constexpr float kLowest = -3.402823466e38f;

// x as an int in [low, high].
__device__ __forceinline__ int clamped(float x, int low, int high) {
  return min((int)fminf(fmaxf(x, (float)low), (float)high), high);
}

// A Head is one head of the queries of one sequence.
struct Head {
  Problem p;
  int index;  // among those of the batch
  int sequence = index / p.heads, head = index % p.heads;
  int length = clamped(p.lengths[sequence], 1, p.keys);  // real keys
  int shift = p.offsets ? clamped(p.offsets[sequence], 0, p.keys) : 0;
  u64 stream = p.dropout > 0 ? noise_stream(p.noise_key, *p.step_low, *p.step_high, p.first_sample + sequence) : 0;

  // Moves on to the sequence's next head.
  __device__ __forceinline__ void advance() { index++, head++; }

  // The offset of a token in a tensor like q, in one like k, and in one [B Heads Tq].
  __device__ __forceinline__ i64 query_offset(int query) const {
    return (((i64)sequence * p.queries + query) * p.heads + head) * p.width;
  }
  __device__ __forceinline__ i64 key_offset(int key) const {
    return (((i64)sequence * p.keys + key) * (p.heads / p.group) + head / p.group) * p.width;
  }
  __device__ __forceinline__ i64 statistic(int query) const { return (i64)index * p.queries + query; }

  __device__ __forceinline__ Rows per_query(const Element* t, int first) const {
    return {t + query_offset(first), p.queries - first, p.width, p.heads * p.width};
  }
  __device__ __forceinline__ Rows per_key(const Element* t, int first) const {
    return {t + key_offset(first), length - first, p.width, p.heads / p.group * p.width};
  }

  // The keys of the packed example to which a real key belongs.
  __device__ __forceinline__ Range example_of(int key) const {
    if (!p.spans) return {0, length};
    const float* span = p.spans + 2 * ((i64)sequence * p.keys + key);
    return {clamped(span[0], 0, key), clamped(span[1], key + 1, length)};
  }

  // The keys that a query sees. Neither bound is lower for a later query.
  __device__ __forceinline__ Range keys_of(int query) const {
    const int own = min(shift + query, length - 1);
    const Range example = example_of(own);
    return {max(own - p.before, example.first), min(own + p.after + 1, example.end)};
  }

  // The queries that see a real key, likewise. Those after the last real key see what it does.
  __device__ __forceinline__ Range queries_of(int key) const {
    const Range example = example_of(key);
    const int earliest = max(key - p.after, example.first), latest = min(key + p.before, example.end - 1);
    return {max(earliest - shift, 0), latest < length - 1 ? min(latest + 1 - shift, p.queries) : p.queries};
  }

  // The head's bias, [Tq Tk].
  __device__ __forceinline__ const float* bias() const {
    return p.bias + ((i64)(sequence % p.bias_batch) * p.bias_heads + head % p.bias_heads) * p.queries * p.keys;
  }

  // Whether dropout keeps a weight.
  __device__ __forceinline__ bool keeps(int query, int key) const {
    return noise_exceeds(stream, ((unsigned)head * p.keys + key) * p.queries + query, p.dropout);
  }
};
