// Another process as raw material: its memory and loaded files, live or from a core.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "libwaitgraph/model/ids.h"

namespace waitgraph {

inline constexpr uint64_t kPageSize = 4096;  // The smallest.

class Memory {
 public:
  Memory() = default;
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  virtual ~Memory() = default;

  // Returns how many leading bytes could be read.
  virtual size_t ReadSome(Address address, std::span<std::byte> into) const = 0;

  // Of the process, if that may not be this machine's.
  virtual std::optional<uint16_t> ElfMachine() const { return std::nullopt; }

  template <typename T>
  requires std::is_trivially_copyable_v<T> std::optional<T> Read(Address address)
  const {
    T value;
    if (ReadSome(address, std::as_writable_bytes(std::span(&value, 1))) != sizeof(T)) return {};
    return value;
  }

  // As many of `count` as could be read.
  template <typename T>
  std::vector<T> ReadArray(Address address, size_t count) const {
    std::vector<T> values(count);
    values.resize(ReadSome(address, std::as_writable_bytes(std::span(values))) / sizeof(T));
    return values;
  }
};

// A copy of one range, such as a slice of a stack.
class CopiedMemory final : public Memory {
 public:
  CopiedMemory(Address start, std::vector<std::byte> bytes)
      : start_(start), bytes_(std::move(bytes)) {}

  size_t ReadSome(Address address, std::span<std::byte> into) const override {
    const uint64_t offset = Raw(address) - Raw(start_);
    if (offset >= bytes_.size()) return 0;
    const size_t size = std::min<size_t>(into.size(), bytes_.size() - offset);
    std::copy_n(&bytes_[offset], size, into.begin());
    return size;
  }

 private:
  Address start_;
  std::vector<std::byte> bytes_;
};

// By a file's own addresses.
struct CodeRange {
  uint64_t begin = 0;
  uint64_t end = 0;
};

// A loaded ELF file.
struct Module {
  std::string path;                  // As the process knows it.
  std::vector<std::string> sources;  // Where the file may be found from here, best first.
  Address start{};
  Address end{};
  std::string build_id;  // Raw bytes. Empty if unknown.

  bool Contains(Address address) const { return address >= start && address < end; }
};

}  // namespace waitgraph
