// The processor. Each has one file, which defines:
//
//   kLargestPageSize, kAddressBits, kStackAlignment
//   kCondvarVersion   The symbol version of today's condition variables, if there is an older one.
//   kJumpStackWord, kJumpRotation   Where and how glibc keeps the stack pointer in a jmp_buf.
//   StackPointer()
//   FrameRecord       What a frame pointer points to.
//   ThisCaller()      For use in an exported function itself, or in what is always inlined into it.
//   EnterKernel()     Returns a system call's result, or the negated error number.
#pragma once

#if defined(__x86_64__)
#include "interpose/platform/x86_64.h"
#elif defined(__aarch64__)
#include "interpose/platform/aarch64.h"
#else
#error "waitgraph supports x86-64 and aarch64 only"
#endif
