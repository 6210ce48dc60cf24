// Reading memory that the program may unmap or protect at any moment.
#pragma once

#include <cstddef>
#include <cstdint>

#include "interpose/platform/words.h"

namespace waitgraph::shim {

enum class Copied { kAll, kUnreadable, kRefused };

// Has the kernel do the copying, so that nothing can fault. A sandbox may refuse.
Copied CopySafely(void* to, uint64_t from, size_t size);

// False too if that cannot be told.
inline bool IsReadable(const volatile void* address) {
  char byte = 0;
  return CopySafely(&byte, AsWord(address), 1) == Copied::kAll;
}

// For following pointers. After a read has failed, all reads give zeros.
class ForeignMemory {
 public:
  // kDirectly is for memory that is known to stay.
  enum Way { kDirectly, kSafely };

  explicit ForeignMemory(Way way) : way_(way) {}

  // T is made of integers and pointers.
  template <typename T>
  T Read(uint64_t address) {
    T value;
    if (way_ == kDirectly) {
      __builtin_memcpy(&value, At<void>(address), sizeof(T));
    } else {
      auto* bytes = reinterpret_cast<unsigned char*>(&value);
      for (size_t i = 0; i < sizeof(T); ++i) bytes[i] = ByteAt(address + i);
    }
    return value;
  }

  Copied result() const { return result_; }
  bool has_failed() const { return result_ != Copied::kAll; }

 private:
  static constexpr size_t kLineSize = 256;  // An aligned line lies in one page.

  unsigned char ByteAt(uint64_t address);

  Way way_;
  Copied result_ = Copied::kAll;
  uint64_t line_start_ = 1;
  unsigned char line_[kLineSize];
};

}  // namespace waitgraph::shim
