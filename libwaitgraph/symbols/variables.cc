#include "libwaitgraph/symbols/variables.h"

#include <algorithm>
#include <climits>

namespace waitgraph {
namespace {

constexpr int kMaxBaseDepth = 16;

std::optional<uint64_t> ReadNumber(const Memory& memory, Address address, uint64_t size) {
  uint64_t number = 0;
  const auto bytes = std::as_writable_bytes(std::span(&number, 1)).first(size);
  return memory.ReadSome(address, bytes) == size ? std::optional(number) : std::nullopt;
}

uint64_t LowBytes(uint64_t bits, uint64_t size) {
  return size < sizeof(bits) ? bits & ((uint64_t{1} << size * CHAR_BIT) - 1) : bits;
}

std::optional<Value> FindMember(const Value& value, std::string_view name, int depth) {
  const std::vector<Type::Member>& members = value.type().members();
  const auto own = std::ranges::find(members, name, &Type::Member::name);
  if (own != members.end()) return value.Part(own->offset, *own->type);
  for (const Type::Member& base : members) {
    if (!base.is_base || depth == kMaxBaseDepth) continue;
    if (auto found = FindMember(value.Part(base.offset, *base.type), name, depth + 1)) return found;
  }
  return std::nullopt;
}

}  // namespace

std::optional<uint64_t> Value::Number() const {
  const uint64_t size = type_->size();
  if (size == 0 || size > sizeof(uint64_t)) return std::nullopt;
  if (address_) return ReadNumber(*memory_, *address_, size);
  uint64_t number = 0;
  uint64_t known = 0;
  for (const Piece& piece : pieces_) {
    if (piece.offset != known || known == size) break;
    const uint64_t wanted = std::min(piece.size, size - known);
    const auto bits = piece.address ? ReadNumber(*memory_, *piece.address, wanted) : piece.bits;
    if (!bits) break;
    number |= LowBytes(*bits, wanted) << known * CHAR_BIT;
    known += wanted;
  }
  return known == size ? std::optional(number) : std::nullopt;
}

std::optional<Address> Value::Pointer() const {
  if (type_->kind() != Type::Kind::kPointer) return std::nullopt;
  if (!pieces_.empty() && pieces_.front().offset == 0 && pieces_.front().pointee != nullptr)
    return pieces_.front().pointee->address();
  const std::optional<uint64_t> number = Number();
  return number ? std::optional(Address{*number}) : std::nullopt;
}

std::optional<Value> Value::Pointee() const {
  if (type_->kind() != Type::Kind::kPointer || type_->target() == nullptr) return std::nullopt;
  if (!pieces_.empty() && pieces_.front().offset == 0 && pieces_.front().pointee != nullptr)
    return pieces_.front().pointee->Part(0, *type_->target());
  const Address address = Pointer().value_or(Address{});
  if (address == Address{}) return std::nullopt;
  return Value(*type_->target(), *memory_, address);
}

Value Value::Part(uint64_t offset, const Type& type) const {
  if (address_) return {type, *memory_, *address_ + offset};
  std::vector<Piece> pieces;
  for (Piece piece : pieces_) {
    if (piece.offset + piece.size <= offset) continue;
    if (piece.offset < offset) {
      const uint64_t cut = offset - piece.offset;
      const bool keeps_bits = piece.bits && cut < sizeof(uint64_t);
      piece = {.offset = offset,
               .size = piece.size - cut,
               .bits = keeps_bits ? std::optional(*piece.bits >> cut * CHAR_BIT) : std::nullopt,
               .address = piece.address ? std::optional(*piece.address + cut) : std::nullopt};
    }
    piece.offset -= offset;
    if (piece.offset < type.size()) pieces.push_back(std::move(piece));
  }
  return {type, *memory_, std::move(pieces)};
}

std::optional<Value> Value::Member(std::string_view name) const {
  return FindMember(*this, name, 0);
}

const Variable* LiveFrame::Find(std::string_view name) const {
  const auto found = std::ranges::find(variables.rbegin(), variables.rend(), name, &Variable::name);
  return found != variables.rend() ? &*found : nullptr;
}

}  // namespace waitgraph
