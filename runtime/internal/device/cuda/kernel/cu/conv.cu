// Convolution and its gradients, without tensor cores.
#include "implicit_gemm.cuh"

// The grid is (tiles of rows, tiles of columns, groups by phases or shares). RESIDENT blocks
// fit on a multiprocessor at once, which caps their registers.
#define CONV_KERNELS(ROWS, COLUMNS, THREAD_ROWS, THREAD_COLUMNS, RESIDENT)                                          \
  using Tile##ROWS##x##COLUMNS = Tile<ROWS, COLUMNS, THREAD_ROWS, THREAD_COLUMNS>;                                  \
  extern "C" __global__ void __launch_bounds__(Tile##ROWS##x##COLUMNS::kThreads, RESIDENT) conv_##ROWS##x##COLUMNS( \
      WINDOW_PARAMS, int filters, int rounds, const A* x, const B* w, const void* bias, int narrow_bias,            \
      int relu, C* y) {                                                                                             \
    implicit_gemm<Tile##ROWS##x##COLUMNS>(forward_problem(WINDOW, filters, x, w, y), rounds,                        \
                                          forward_epilogue(WINDOW, filters, bias, narrow_bias, relu));              \
  }                                                                                                                 \
  extern "C" __global__ void __launch_bounds__(Tile##ROWS##x##COLUMNS::kThreads, RESIDENT)                          \
      conv_input_grad_##ROWS##x##COLUMNS(WINDOW_PARAMS, int filters, int rounds, const A* dy, const B* w, C* dx) {  \
    implicit_gemm<Tile##ROWS##x##COLUMNS>(input_grad_problem(WINDOW, filters, dy, w, dx), rounds);                  \
  }                                                                                                                 \
  extern "C" __global__ void __launch_bounds__(Tile##ROWS##x##COLUMNS::kThreads, RESIDENT)                          \
      conv_filter_grad_##ROWS##x##COLUMNS(WINDOW_PARAMS, int filters, int rounds, int share, const A* x,            \
                                          const B* dy, C* parts) {                                                  \
    implicit_gemm<Tile##ROWS##x##COLUMNS>(filter_grad_problem(WINDOW, filters, share, x, dy, parts), rounds);       \
  }

// As the convTiles in conv.go.
CONV_KERNELS(128, 64, 8, 8, 3)
CONV_KERNELS(128, 32, 8, 4, 3)
CONV_KERNELS(128, 16, 4, 4, 4)
CONV_KERNELS(32, 32, 4, 4, 8)
