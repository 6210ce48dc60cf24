// Text without libc, whose functions may allocate, lock or be interposed.
#pragma once

#include <cstddef>
#include <cstdint>

namespace waitgraph::shim {

// Cuts `name` to fit. Null stands for no name.
template <size_t kSize>
void CopyName(char (&to)[kSize], const char* name) {
  size_t size = 0;
  for (; name != nullptr && name[size] != '\0' && size + 1 < kSize; ++size) to[size] = name[size];
  to[size] = '\0';
}

// Writes a positive number with no terminator, and returns its end.
inline char* WriteNumber(char* start, int32_t number) {
  char* end = start;
  for (int32_t rest = number; rest > 0; rest /= 10) ++end;
  for (char* digit = end; digit != start; number /= 10)
    *--digit = static_cast<char>('0' + number % 10);
  return end;
}

}  // namespace waitgraph::shim
