#include "libwaitgraph/capture/guards/guard_catalog.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "libwaitgraph/runtimes/scoped_names.h"

namespace waitgraph {
namespace {

std::optional<Value> MemberAmong(const Value& object, std::string_view names) {
  if (names.empty()) return std::nullopt;
  const std::vector<std::string> each = absl::StrSplit(std::string(names), '|');
  for (const std::string& name : each) {
    if (std::optional<Value> member = object.Member(name)) return member;
  }
  return std::nullopt;
}

std::optional<bool> IsNonZero(const Value& flag) {
  const std::optional<uint64_t> number = flag.Number();
  return number ? std::optional(*number != 0) : std::nullopt;
}

void ListPointersIn(const Value& tuple, int depth, std::vector<Value>& pointers) {
  constexpr int kMaxDepth = 32;
  if (tuple.type().kind() == Type::Kind::kPointer) pointers.push_back(tuple);
  if (depth == kMaxDepth) return;
  for (const Type::Member& member : tuple.type().members())
    ListPointersIn(tuple.Part(member.offset, *member.type), depth + 1, pointers);
}

}  // namespace

const std::vector<GuardPart>& GuardCatalog::GuardsIn(const Type& type) {
  const auto [entry, is_new] = parts_.try_emplace(&type);
  std::vector<GuardPart>& parts = entry->second;
  if (!is_new) return parts;
  const bool is_record = type.kind() == Type::Kind::kRecord;
  const GuardType* row = runtimes_.GuardTypeNamed(is_record ? type.name() : type.alias());
  if (row != nullptr && row->lock.empty() != is_record) {
    parts.push_back({0, &type, row});
  } else if (is_record) {
    // What is in a union, and so in an optional or a Result, may not be there.
    std::vector<GuardPart> found;
    for (const Type::Member& member : type.members()) {
      for (const GuardPart& inner : GuardsIn(*member.type))
        found.push_back({member.offset + inner.offset, inner.type, inner.row});
    }
    parts = std::move(found);
  }
  return parts;
}

const GuardCatalog::Rows& GuardCatalog::RowsOf(const std::string& function) {
  const auto [entry, is_new] = rows_.try_emplace(function);
  if (is_new) {
    const std::vector<std::string_view> parts = ScopeParts(function);
    entry->second = {runtimes_.LockFunctionNamed(function),
                     runtimes_.GuardTypeNamed(
                         fmt::format("{}", fmt::join(parts.begin(), parts.end() - 1, "::")))};
  }
  return entry->second;
}

const LockFunction* GuardCatalog::FunctionRow(const std::string& function) {
  return RowsOf(function).function;
}

const GuardType* GuardCatalog::GuardWithMethod(const std::string& function) {
  return RowsOf(function).guard;
}

std::optional<LockExtent> GuardCatalog::LockBehind(const Value& pointer,
                                                   const GuardType& row) const {
  const std::optional<Address> address = pointer.Pointer();
  if (!address) return std::nullopt;
  if (row.style == GuardType::Style::kIndirect && *address != Address{}) {
    const std::optional<Address> real = memory_.Read<Address>(*address);
    return real ? std::optional(LockExtent{*real}) : std::nullopt;
  }
  std::optional<Value> lock = pointer.Pointee();
  if (const auto state = lock ? MemberAmong(*lock, row.state) : std::nullopt) lock = state;
  if (lock && lock->address()) return LockExtent{*lock->address(), lock->type().size()};
  return row.state.empty() ? std::optional(LockExtent{*address}) : std::nullopt;
}

GuardState GuardCatalog::Read(const Value& variable, const GuardPart& part) const {
  const GuardType& row = *part.row;
  const Value guard = variable.Part(part.offset, *part.type);
  GuardState state{.owns = true, .is_shared = row.is_shared};
  const std::optional<Value> lock = row.lock.empty() ? guard : MemberAmong(guard, row.lock);
  if (!lock) return state;
  if (row.style == GuardType::Style::kFlagInPointer && lock->type().kind() == Type::Kind::kNumber) {
    const std::optional<uint64_t> word = lock->Number();
    state.owns = word ? std::optional((*word & 1) != 0) : std::nullopt;
    state.locks.push_back(word ? std::optional(LockExtent{Address{*word & ~uint64_t{1}}})
                               : std::nullopt);
    return state;
  }
  if (!row.owns.empty()) {
    const std::optional<Value> owns = MemberAmong(guard, row.owns);
    if (!owns) return state;
    state.owns = IsNonZero(*owns);
  }
  if (const std::optional<Value> is_writer = MemberAmong(guard, row.is_writer)) {
    const std::optional<bool> writes = IsNonZero(*is_writer);
    state.is_shared = writes ? std::optional(!*writes) : std::nullopt;
  }
  std::vector<Value> pointers;
  ListPointersIn(*lock, 0, pointers);
  for (const Value& pointer : pointers) state.locks.push_back(LockBehind(pointer, row));
  return state;
}

}  // namespace waitgraph
