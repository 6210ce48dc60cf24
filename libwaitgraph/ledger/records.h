// Reads the records that can grow, whichever release wrote them: fields that the writer lacked are
// 0, and those that this reader lacks are skipped.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "interpose/abi/ledger.h"
#include "libwaitgraph/model/address_space.h"

namespace waitgraph {

class Records {
 public:
  Records(std::shared_ptr<const Memory> memory, const ledger::RecordSizes& sizes)
      : memory_(std::move(memory)), sizes_(sizes) {}

  const Memory& memory() const { return *memory_; }

  // As written, and so also the offset of whatever follows such a record.
  template <typename Record>
  size_t SizeOf() const {
    return SizeOf(static_cast<const Record*>(nullptr));
  }

  template <typename Record>
  std::optional<Record> Read(Address address) const {
    Record record{};
    const auto known = std::as_writable_bytes(std::span(&record, 1))
                           .first(std::min(sizeof(Record), SizeOf<Record>()));
    if (memory_->ReadSome(address, known) != known.size()) return std::nullopt;
    return record;
  }

  // As many of `count` as could be read.
  template <typename Record>
  std::vector<Record> ReadArray(Address address, size_t count) const {
    if (SizeOf<Record>() == sizeof(Record)) return memory_->ReadArray<Record>(address, count);
    std::vector<Record> records;
    while (records.size() < count) {
      const auto record = Read<Record>(address + records.size() * SizeOf<Record>());
      if (!record) break;
      records.push_back(*record);
    }
    return records;
  }

 private:
  size_t SizeOf(const ledger::Slot* /*tag*/) const { return sizes_.slot; }
  size_t SizeOf(const ledger::Hold* /*tag*/) const { return sizes_.hold; }
  size_t SizeOf(const ledger::SavedSite* /*tag*/) const { return sizes_.saved_site; }
  size_t SizeOf(const ledger::Module* /*tag*/) const { return sizes_.module; }
  size_t SizeOf(const ledger::Label* /*tag*/) const { return sizes_.label; }
  size_t SizeOf(const ledger::Incident* /*tag*/) const { return sizes_.incident; }
  size_t SizeOf(const ledger::NamedObject* /*tag*/) const { return sizes_.named_object; }
  size_t SizeOf(const ledger::Tracked* /*tag*/) const { return sizes_.tracked; }
  size_t SizeOf(const ledger::Task* /*tag*/) const { return sizes_.task; }
  size_t SizeOf(const ledger::Claim* /*tag*/) const { return sizes_.claim; }
  size_t SizeOf(const ledger::Command* /*tag*/) const { return sizes_.command; }

  std::shared_ptr<const Memory> memory_;
  ledger::RecordSizes sizes_;
};

}  // namespace waitgraph
