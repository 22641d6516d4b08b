// Cooperative threads for x86-64. A switch costs a few instructions and no system call.
#pragma once

namespace fakedriver {

// Where a suspended fiber's stack ends.
using Fiber = void*;

// Suspends the caller into *from, and resumes to.
extern "C" [[gnu::visibility("hidden")]] void fake_switch(Fiber* from, Fiber to);

// A fiber that will call start, which must not return, on the stack below top.
inline Fiber new_fiber(char* top, void (*start)()) {
  constexpr int kSavedRegisters = 6;
  void** stack = (void**)top;
  *--stack = nullptr;  // start's return address, which aligns the stack as a call would
  *--stack = (void*)start;
  return stack - kSavedRegisters;
}

}  // namespace fakedriver
