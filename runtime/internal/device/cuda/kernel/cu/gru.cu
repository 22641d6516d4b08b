// All of a GRU's step but the matmul with its weights. A thread has one unit
// of one sequence. The gates are in the order reset, update, candidate.
#include "elementwise.cuh"

// A GruUnit is a thread's place in the tensors at time t.
struct GruUnit {
  i64 state;   // in [B H]
  i64 unit;    // in [H]
  i64 output;  // in [B T H]
  i64 gate;    // in [B T 3H]: the reset gate

  __device__ __forceinline__ GruUnit(int times, int units, int t) {
    const unsigned i = (unsigned)thread_index();
    const i64 step = (i64)(i / units) * times + t;
    state = i;
    unit = i % units;
    output = step * units + unit;
    gate = step * 3 * units + unit;
  }
};

// h [B H] -> time 0 of previous [B T H]. states is B * H.
extern "C" __global__ void __launch_bounds__(kBlock)
    gru_begin(float* __restrict__ previous, const float* __restrict__ h, int states, int times, int units) {
  const GruUnit u(times, units, 0);
  if (u.state < states) previous[u.output] = h[u.state];
}

// Time t of gates [B T 3H] holds previous h times the weights. This adds b [3H] and x,
// and activates them. It sets time t of y and recurrent [B T H], and time t+1 of
// previous; after the last time, last [B H].
extern "C" __global__ void __launch_bounds__(kBlock)
    gru_step(float* __restrict__ y, float* __restrict__ gates, float* __restrict__ recurrent,
             float* __restrict__ previous, float* __restrict__ last, const float* __restrict__ x,
             const float* __restrict__ b, int states, int times, int units, int t) {
  const GruUnit u(times, units, t);
  if (u.state >= states) return;
  gates += u.gate;
  x += u.gate;
  b += u.unit;
  const float reset = fn_sigmoid(gates[0] + b[0] + x[0]);
  const float update = fn_sigmoid(gates[units] + b[units] + x[units]);
  const float product = gates[2 * units] + b[2 * units];
  const float candidate = fn_tanh(reset * product + x[2 * units]);
  const float h = candidate + update * (previous[u.output] - candidate);

  gates[0] = reset;
  gates[units] = update;
  gates[2 * units] = candidate;
  recurrent[u.output] = product;
  y[u.output] = h;
  if (t + 1 < times) {
    previous[u.output + units] = h;
  } else {
    last[u.state] = h;
  }
}

// Time t of dy [B T H] and of the forward pass -> time t of dx and d_product [B T 3H]. Before
// the last time, dh and kept [B H] hold the gradients from time t+1. It leaves kept for time t-1.
extern "C" __global__ void __launch_bounds__(kBlock)
    gru_step_grad(float* __restrict__ dx, float* __restrict__ d_product, float* __restrict__ kept,
                  const float* __restrict__ dh, const float* __restrict__ dy, const float* __restrict__ gates,
                  const float* __restrict__ recurrent, const float* __restrict__ previous, int states, int times,
                  int units, int t) {
  const GruUnit u(times, units, t);
  if (u.state >= states) return;
  gates += u.gate;
  dx += u.gate;
  d_product += u.gate;
  const float reset = gates[0], update = gates[units], candidate = gates[2 * units];
  const float h_grad = dy[u.output] + (t + 1 < times ? dh[u.state] + kept[u.state] : 0.0f);
  const float candidate_grad = fn_tanh_grad(candidate, h_grad - h_grad * update);

  dx[0] = d_product[0] = fn_sigmoid_grad(reset, candidate_grad * recurrent[u.output]);
  dx[units] = d_product[units] = fn_sigmoid_grad(update, h_grad * (previous[u.output] - candidate));
  dx[2 * units] = candidate_grad;
  d_product[2 * units] = candidate_grad * reset;
  kept[u.state] = h_grad * update;
}
