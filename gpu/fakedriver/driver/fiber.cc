// Saves the registers that the System V ABI has a callee keep, and swaps stacks.

#include "driver/fiber.h"

asm(R"(
  .pushsection .text
fake_switch:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  pop %rax
  jmp *%rax
  .popsection
)");
