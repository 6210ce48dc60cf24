// Distinct types for the things that would otherwise all be integers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <vector>

namespace waitgraph {

// An address in another process.
enum class Address : uint64_t {};

constexpr uint64_t Raw(Address address) { return static_cast<uint64_t>(address); }
constexpr Address operator+(Address address, uint64_t bytes) {
  return Address{Raw(address) + bytes};
}
constexpr Address operator-(Address address, uint64_t bytes) {
  return Address{Raw(address) - bytes};
}

// Positions in a Snapshot's tables.
enum class ProcessId : uint32_t {};
enum class ActorId : uint32_t {};
enum class ResourceId : uint32_t {};
enum class StackId : uint32_t {};
enum class ObjectId : uint32_t {};

template <typename T>
concept TableId = std::is_same_v<T, ProcessId> || std::is_same_v<T, ActorId> ||
    std::is_same_v<T, ResourceId> || std::is_same_v<T, StackId> || std::is_same_v<T, ObjectId>;

template <TableId Id>
constexpr size_t Index(Id id) {
  return static_cast<size_t>(id);
}

// A vector that only its own kind of id can index.
template <TableId Id, typename Row>
struct Table {
  std::vector<Row> rows;

  Id Add(Row row) {
    rows.push_back(std::move(row));
    return static_cast<Id>(rows.size() - 1);
  }
  Row& operator[](Id id) { return rows[Index(id)]; }
  const Row& operator[](Id id) const { return rows[Index(id)]; }
  size_t size() const { return rows.size(); }

  std::vector<Id> ids() const {
    std::vector<Id> all(rows.size());
    for (size_t i = 0; i < all.size(); ++i) all[i] = static_cast<Id>(i);
    return all;
  }

  bool operator==(const Table&) const = default;
};

}  // namespace waitgraph
