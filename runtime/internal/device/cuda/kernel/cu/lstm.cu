// All of an LSTM's step but the matmul with its weights. A thread has one unit
// of one sequence. The gates are in the order input, forget, candidate, output.
#include "elementwise.cuh"

// A Unit is a thread's place in the tensors at time t.
struct Unit {
  i64 state;   // in [B H]
  i64 output;  // in [B T H]
  i64 cell;    // in [B T+1 H]: the c that the time begins with
  i64 gate;    // in [B T 4H]: the input gate

  __device__ __forceinline__ Unit(int times, int units, int t) {
    const unsigned i = (unsigned)thread_index();
    const i64 sequence = i / units, unit = i % units, step = sequence * times + t;
    state = i;
    output = step * units + unit;
    cell = (step + sequence) * units + unit;
    gate = step * 4 * units + unit;
  }
};

// h, c [B H] -> time 0 of previous [B T H] and cells [B T+1 H]. states is B * H.
extern "C" __global__ void __launch_bounds__(kBlock)
    lstm_begin(float* __restrict__ previous, float* __restrict__ cells, const float* __restrict__ h,
               const float* __restrict__ c, int states, int times, int units) {
  const Unit u(times, units, 0);
  if (u.state >= states) return;
  previous[u.output] = h[u.state];
  cells[u.cell] = c[u.state];
}

// Time t of gates [B T 4H] holds previous h times the weights. This adds x, like
// it, and activates them. It sets time t of y [B T H], and time t+1 of cells and
// previous; after the last time, last_h and last_c [B H].
extern "C" __global__ void __launch_bounds__(kBlock)
    lstm_step(float* __restrict__ y, float* __restrict__ gates, float* __restrict__ cells,
              float* __restrict__ previous, float* __restrict__ last_h, float* __restrict__ last_c,
              const float* __restrict__ x, int states, int times, int units, int t) {
  const Unit u(times, units, t);
  if (u.state >= states) return;
  gates += u.gate;
  x += u.gate;
  const float input = fn_sigmoid(gates[0] + x[0]);
  const float forget = fn_sigmoid(gates[units] + x[units]);
  const float candidate = fn_tanh(gates[2 * units] + x[2 * units]);
  const float output = fn_sigmoid(gates[3 * units] + x[3 * units]);
  const float c = forget * cells[u.cell] + input * candidate;
  const float h = output * fn_tanh(c);

  gates[0] = input;
  gates[units] = forget;
  gates[2 * units] = candidate;
  gates[3 * units] = output;
  cells[u.cell + units] = c;
  y[u.output] = h;
  if (t + 1 < times) {
    previous[u.output + units] = h;
  } else {
    last_h[u.state] = h;
    last_c[u.state] = c;
  }
}

// Time t of dy [B T H], gates and cells -> time t of dx [B T 4H]. Before the last
// time, dh and dc [B H] hold the gradients from time t+1. It leaves dc for time t-1.
extern "C" __global__ void __launch_bounds__(kBlock)
    lstm_step_grad(float* __restrict__ dx, float* __restrict__ dc, const float* __restrict__ dh,
                   const float* __restrict__ dy, const float* __restrict__ gates, const float* __restrict__ cells,
                   int states, int times, int units, int t) {
  const Unit u(times, units, t);
  if (u.state >= states) return;
  gates += u.gate;
  dx += u.gate;
  const bool later = t + 1 < times;
  const float input = gates[0], forget = gates[units], candidate = gates[2 * units], output = gates[3 * units];
  const float squashed = fn_tanh(cells[u.cell + units]);
  const float h_grad = dy[u.output] + (later ? dh[u.state] : 0.0f);
  const float c_grad = fn_tanh_grad(squashed, h_grad * output) + (later ? dc[u.state] : 0.0f);

  dx[0] = fn_sigmoid_grad(input, c_grad * candidate);
  dx[units] = fn_sigmoid_grad(forget, c_grad * cells[u.cell]);
  dx[2 * units] = fn_tanh_grad(candidate, c_grad * input);
  dx[3 * units] = fn_sigmoid_grad(output, h_grad * squashed);
  dc[u.state] = c_grad * forget;
}
