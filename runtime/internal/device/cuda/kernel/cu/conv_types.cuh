// The types of a convolution's or a gradient's two operands, and of its result. conv.go chooses them.
#pragma once

#include "typed.cuh"

#ifndef A_TYPE
#define A_TYPE float
#define B_TYPE float
#define C_TYPE float
#endif
using A = A_TYPE;
using B = B_TYPE;
using C = C_TYPE;
