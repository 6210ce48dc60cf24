// Memory that a test fills. Like the real thing, it can be read only where it is mapped.
#pragma once

#include <array>
#include <map>

#include "libwaitgraph/model/address_space.h"

namespace waitgraph::test {

class FakeMemory final : public Memory {
 public:
  // Pages start as zeroes.
  void Map(Address start, size_t size) {
    for (uint64_t page = Raw(start) / kPageSize; page * kPageSize < Raw(start) + size; ++page) {
      pages_.try_emplace(page);
    }
  }

  template <typename T>
  void Write(Address address, const T& value) {
    uint64_t at = Raw(address);
    for (const std::byte byte : std::as_bytes(std::span(&value, 1))) {
      pages_[at / kPageSize].at(at % kPageSize) = byte;
      ++at;
    }
  }

  size_t ReadSome(Address address, std::span<std::byte> into) const override {
    size_t done = 0;
    while (done < into.size()) {
      const uint64_t at = Raw(address) + done;
      const auto page = pages_.find(at / kPageSize);
      if (page == pages_.end()) break;
      const size_t size = std::min<size_t>(into.size() - done, kPageSize - at % kPageSize);
      std::copy_n(&page->second.at(at % kPageSize), size, &into[done]);
      done += size;
    }
    return done;
  }

 private:
  std::map<uint64_t, std::array<std::byte, kPageSize>> pages_;
};

}  // namespace waitgraph::test
