// mma.sync and ldmatrix. Each rebuilds whole matrices from the registers of a warp, by the
// formulas of the PTX manual's "Matrix Fragments" sections, and shares no code with any kernel.

#include <cmath>
#include <cstring>

#include "driver/driver.h"
#include "driver/kernel.h"

namespace fakedriver {
namespace {

struct Cell {
  int row, column;
};

// The manual's groupID and threadID_in_group.
constexpr int group_of(int lane) { return lane >> 2; }
constexpr int place_in_group(int lane) { return lane % 4; }

// Where element i of a lane's fragment lies in its matrix.

constexpr Cell accumulator_cell(int lane, int i) { return {group_of(lane) + (i < 2 ? 0 : 8), place_in_group(lane) * 2 + (i & 1)}; }

struct M16N8K16 {
  static constexpr int kDepth = 16;

  static constexpr Cell a_cell(int lane, int i) {
    return {group_of(lane) + (i < 2 || (4 <= i && i < 6) ? 0 : 8), place_in_group(lane) * 2 + (i & 1) + (i < 4 ? 0 : 8)};
  }
  static constexpr Cell b_cell(int lane, int i) { return {place_in_group(lane) * 2 + (i & 1) + (i < 2 ? 0 : 8), group_of(lane)}; }

  // A register holds two bfloat16s, with the first in its low half.
  static float element(const unsigned* registers, int i) { return __builtin_bit_cast(float, registers[i / 2] >> 16 * (i % 2) << 16); }
};

struct M16N8K8 {
  static constexpr int kDepth = 8;

  static constexpr Cell a_cell(int lane, int i) { return {group_of(lane) + (i == 0 || i == 2 ? 0 : 8), place_in_group(lane) + (i < 2 ? 0 : 4)}; }
  static constexpr Cell b_cell(int lane, int i) { return {place_in_group(lane) + (i == 0 ? 0 : 4), group_of(lane)}; }

  static float element(const unsigned* registers, int i) { return __builtin_bit_cast(float, registers[i]); }
};

struct MmaOperands {
  unsigned a[4], b[2];
  float c[4];  // and then d
};

// The manual leaves the rounding of the sum open. Cards are known to cut it short, which is the worse way.
float toward_zero(double x) {
  const float nearest = x;
  return __builtin_bit_cast(float, __builtin_bit_cast(unsigned, nearest) - (std::isfinite(nearest) && std::fabs(nearest) > std::fabs(x)));
}

template <class Shape>
void multiply(void* const* lanes) {
  double a[16][Shape::kDepth], b[Shape::kDepth][8], product[16][8] = {};
  for (int lane = 0; lane < kWarpSize; lane++) {
    const auto& own = *(MmaOperands*)lanes[lane];
#pragma GCC unroll 8
    for (int i = 0; i < 16 * Shape::kDepth / kWarpSize; i++) a[Shape::a_cell(lane, i).row][Shape::a_cell(lane, i).column] = Shape::element(own.a, i);
#pragma GCC unroll 4
    for (int i = 0; i < Shape::kDepth * 8 / kWarpSize; i++) b[Shape::b_cell(lane, i).row][Shape::b_cell(lane, i).column] = Shape::element(own.b, i);
  }
  for (int row = 0; row < 16; row++) {
    for (int k = 0; k < Shape::kDepth; k++) {
#pragma GCC unroll 8
      for (int column = 0; column < 8; column++) product[row][column] += a[row][k] * b[k][column];
    }
  }
  for (int lane = 0; lane < kWarpSize; lane++) {
    float* c = ((MmaOperands*)lanes[lane])->c;
    for (int i = 0; i < 4; i++) c[i] = toward_zero(c[i] + product[accumulator_cell(lane, i).row][accumulator_cell(lane, i).column]);
  }
}

// Lane 8m+r gives the address of row r of matrix m, and each lane gets two elements of matrix m in register m.
struct LoadOperands {
  unsigned address;
  const void* instruction;
  uint16_t row[8];
  unsigned loaded[4];
};

template <bool kTransposed>
void distribute(void* const* lanes) {
  for (int m = 0; m < 4; m++) {
    const uint16_t* matrix[8];
    unsigned banks = 0;  // in groups of four
    for (int r = 0; r < 8; r++) {
      const auto& giver = *(LoadOperands*)lanes[8 * m + r];
      matrix[r] = giver.row;
      banks |= 1u << giver.address / 16 % 8;
    }
    if (banks != 0xff) {
      fault(CUDA_ERROR_LAUNCH_FAILED, "the rows of an ldmatrix have a bank conflict, which would slow a card", ((LoadOperands*)lanes[0])->instruction);
    }
    for (int lane = 0; lane < kWarpSize; lane++) {
      const int row = group_of(lane), column = 2 * place_in_group(lane);
      const unsigned low = kTransposed ? matrix[column][row] : matrix[row][column];
      const unsigned high = kTransposed ? matrix[column + 1][row] : matrix[row][column + 1];
      ((LoadOperands*)lanes[lane])->loaded[m] = high << 16 | low;
    }
  }
}

}  // namespace

Registers fake_mma(Multiplicand type, unsigned a0, unsigned a1, unsigned a2, unsigned a3, unsigned b0, unsigned b1, float c0,
                   float c1, float c2, float c3) {
  const void* instruction = __builtin_return_address(0);
  if (type == Multiplicand::kTf32 && (a0 | a1 | a2 | a3 | b0 | b1) & 0x1fff) {
    fault(CUDA_ERROR_LAUNCH_FAILED, "an operand of mma was not converted to TF32", instruction);
  }
  MmaOperands own{{a0, a1, a2, a3}, {b0, b1}, {c0, c1, c2, c3}};
  run_aligned(type == Multiplicand::kTf32 ? multiply<M16N8K8> : multiply<M16N8K16>, &own, instruction);
  return __builtin_bit_cast(Registers, own.c);
}

Registers fake_ldmatrix(unsigned address, bool transposed) {
  LoadOperands own{address, __builtin_return_address(0), {}, {}};
  memcpy(own.row, shared_chunk(address, false, own.instruction), sizeof own.row);
  run_aligned(transposed ? distribute<true> : distribute<false>, &own, own.instruction);
  return __builtin_bit_cast(Registers, own.loaded);
}

}  // namespace fakedriver
