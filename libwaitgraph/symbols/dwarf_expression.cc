#include "libwaitgraph/symbols/dwarf_expression.h"

#include <algorithm>
#include <climits>
#include <cstring>

#include "libwaitgraph/symbols/dwarf_entries.h"

namespace waitgraph::dwarf {
namespace {

using Operations = std::span<const Dwarf_Op>;
using Word = std::optional<uint64_t>;

constexpr int kMaxSteps = 1000;  // A branch may go backwards.
constexpr uint64_t kWordBits = 64;

bool IsBetween(const Dwarf_Op& operation, int first, int last) {
  return operation.atom >= first && operation.atom <= last;
}

Word Combine(uint8_t atom, uint64_t left, uint64_t right) {
  const auto signed_left = static_cast<int64_t>(left);
  const auto signed_right = static_cast<int64_t>(right);
  // clang-format off
  switch (atom) {
    case DW_OP_and: return left & right;
    case DW_OP_or: return left | right;
    case DW_OP_xor: return left ^ right;
    case DW_OP_plus: return left + right;
    case DW_OP_minus: return left - right;
    case DW_OP_mul: return left * right;
    case DW_OP_div: return signed_right > 0 ? Word(signed_left / signed_right) : std::nullopt;
    case DW_OP_mod: return right != 0 ? Word(left % right) : std::nullopt;
    case DW_OP_shl: return right < kWordBits ? left << right : 0;
    case DW_OP_shr: return right < kWordBits ? left >> right : 0;
    case DW_OP_shra: return signed_left >> std::min(right, kWordBits - 1);
    case DW_OP_eq: return left == right;
    case DW_OP_ne: return left != right;
    case DW_OP_lt: return signed_left < signed_right;
    case DW_OP_le: return signed_left <= signed_right;
    case DW_OP_gt: return signed_left > signed_right;
    case DW_OP_ge: return signed_left >= signed_right;
    default: return std::nullopt;
  }
  // clang-format on
}

// Each method fails on an operation that it does not know, and on an input that is unknown.
class StackMachine {
 public:
  StackMachine(Dwarf_Attribute attribute, const Inputs& inputs)
      : attribute_(attribute), inputs_(inputs) {}

  Word Run(Operations operations) {
    size_t next = 0;
    for (int step = 0; step < kMaxSteps && next < operations.size(); ++step) {
      const Dwarf_Op& operation = operations[next++];
      if (operation.atom != DW_OP_bra && operation.atom != DW_OP_skip) {
        if (!Apply(operation)) return std::nullopt;
        continue;
      }
      const Word condition = operation.atom == DW_OP_bra ? Pop() : 1;
      if (!condition) return std::nullopt;
      if (*condition != 0) next = BranchTarget(operations, operation);
    }
    return next == operations.size() ? Pop() : std::nullopt;
  }

 private:
  static size_t BranchTarget(Operations operations, const Dwarf_Op& branch) {
    constexpr uint64_t kBranchSize = 3;
    const uint64_t offset =
        branch.offset + kBranchSize + static_cast<uint64_t>(static_cast<int16_t>(branch.number));
    return static_cast<size_t>(std::ranges::lower_bound(operations, offset, {}, &Dwarf_Op::offset) -
                               operations.begin());
  }

  bool Apply(const Dwarf_Op& operation) {
    if (IsBetween(operation, DW_OP_lit0, DW_OP_lit31)) return Push(operation.atom - DW_OP_lit0);
    if (IsBetween(operation, DW_OP_const1u, DW_OP_consts)) return Push(operation.number);
    if (IsBetween(operation, DW_OP_breg0, DW_OP_breg31))
      return Push(inputs_.Register(operation.atom - size_t{DW_OP_breg0}), operation.number);
    // clang-format off
    switch (operation.atom) {
      case DW_OP_nop: return true;
      case DW_OP_addr: return Push(operation.number, inputs_.Bias());
      case DW_OP_addrx:
      case DW_OP_GNU_addr_index: return Push(IndexedAddress(operation), inputs_.Bias());
      case DW_OP_bregx: return Push(inputs_.Register(operation.number), operation.number2);
      case DW_OP_fbreg: return Push(inputs_.FrameBase(), operation.number);
      case DW_OP_call_frame_cfa: return Push(inputs_.CallersStackPointer());
      case DW_OP_entry_value:
      case DW_OP_GNU_entry_value: return Push(EntryValue(operation));
      case DW_OP_dup: return Push(Peek(0));
      case DW_OP_over: return Push(Peek(1));
      case DW_OP_pick: return Push(Peek(operation.number));
      case DW_OP_swap: return Sink(2);
      case DW_OP_rot: return Sink(3);
      default: break;
    }
    // clang-format on
    const Word top = Pop();
    return top && (operation.atom == DW_OP_drop || Push(Transform(operation, *top)));
  }

  Word Transform(const Dwarf_Op& operation, uint64_t top) {
    // clang-format off
    switch (operation.atom) {
      case DW_OP_deref: return inputs_.Load(Address{top}, sizeof(top));
      case DW_OP_deref_size: return inputs_.Load(Address{top}, operation.number);
      case DW_OP_plus_uconst: return top + operation.number;
      case DW_OP_neg: return -top;
      case DW_OP_not: return ~top;
      case DW_OP_convert:
      case DW_OP_GNU_convert: return Convert(operation, top);
      default: break;
    }
    // clang-format on
    const Word below = Pop();
    return below ? Combine(operation.atom, *below, top) : std::nullopt;
  }

  Word IndexedAddress(const Dwarf_Op& operation) {
    Dwarf_Attribute slot;
    Dwarf_Addr address = 0;
    const bool is_read = dwarf_getlocation_attr(&attribute_, &operation, &slot) == 0 &&
                         dwarf_formaddr(&slot, &address) == 0;
    return is_read ? Word(address) : std::nullopt;
  }

  Word EntryValue(const Dwarf_Op& operation) {
    Dwarf_Attribute inner;
    Dwarf_Op* operations = nullptr;
    size_t count = 0;
    if (dwarf_getlocation_attr(&attribute_, &operation, &inner) != 0 ||
        dwarf_getlocation(&inner, &operations, &count) != 0) {
      return std::nullopt;
    }
    const std::optional<size_t> number = Expression{{operations, count}}.SoleRegister();
    return number ? inputs_.RegisterOnEntry(*number) : std::nullopt;
  }

  // Only between integers.
  Word Convert(const Dwarf_Op& operation, uint64_t value) {
    Dwarf_Die type;
    if (operation.number == 0) return value;
    if (dwarf_getlocation_die(&attribute_, &operation, &type) != 0) return std::nullopt;
    const uint64_t bits = Constant(type, DW_AT_byte_size).value_or(0) * CHAR_BIT;
    const uint64_t encoding = Constant(type, DW_AT_encoding).value_or(DW_ATE_float);
    if (bits == 0 || bits > kWordBits || encoding == DW_ATE_float) return std::nullopt;
    const bool is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
    return Combine(is_signed ? DW_OP_shra : DW_OP_shr, value << (kWordBits - bits),
                   kWordBits - bits);
  }

  bool Push(Word value, uint64_t addend = 0) {
    if (value) stack_.push_back(*value + addend);
    return value.has_value();
  }

  Word Peek(uint64_t depth) const {
    return depth < stack_.size() ? Word(stack_[stack_.size() - 1 - depth]) : std::nullopt;
  }

  Word Pop() {
    const Word top = Peek(0);
    if (top) stack_.pop_back();
    return top;
  }

  // Moves the top to the bottom of the topmost `count`.
  bool Sink(ptrdiff_t count) {
    if (std::ssize(stack_) < count) return false;
    std::rotate(stack_.end() - count, stack_.end() - 1, stack_.end());
    return true;
  }

  Dwarf_Attribute attribute_;
  const Inputs& inputs_;
  std::vector<uint64_t> stack_;
};

// Of an expression that is not itself made of pieces.
std::vector<Value::Piece> LocateWhole(Expression whole, uint64_t size, const Inputs& inputs) {
  if (whole.operations.empty()) return {};
  const Dwarf_Op& last = whole.operations.back();
  Value::Piece piece{.size = size};
  Dwarf_Block bytes;
  Dwarf_Die variable;
  if (const std::optional<size_t> number = whole.SoleRegister()) {
    piece.bits = inputs.Register(*number);
  } else if (last.atom == DW_OP_stack_value) {
    whole.operations = whole.operations.first(whole.operations.size() - 1);
    piece.bits = Compute(whole, inputs);
  } else if (last.atom == DW_OP_implicit_value) {
    if (dwarf_getlocation_implicit_value(&whole.attribute, &last, &bytes) == 0)
      return PiecesOf(bytes);
  } else if (last.atom == DW_OP_implicit_pointer || last.atom == DW_OP_GNU_implicit_pointer) {
    const bool has_variable = dwarf_getlocation_die(&whole.attribute, &last, &variable) == 0;
    if (const auto value = has_variable ? inputs.ValueOf(variable) : std::nullopt)
      piece.pointee = std::make_shared<Value>(value->Part(last.number2, value->type()));
  } else if (const Word address = Compute(whole, inputs)) {
    piece.address = Address{*address};
  }
  if (piece.bits) piece.size = std::min(size, sizeof(uint64_t));
  if (!piece.bits && !piece.address && piece.pointee == nullptr) return {};
  return {piece};
}

}  // namespace

Expression Expression::Of(Dwarf_Die entry, unsigned name, Dwarf_Addr pc) {
  Expression expression;
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  if (dwarf_attr(&entry, name, &expression.attribute) != nullptr &&
      dwarf_getlocation_addr(&expression.attribute, pc, &operations, &count, 1) == 1) {
    expression.operations = {operations, count};
  }
  return expression;
}

std::optional<size_t> Expression::SoleRegister() const {
  if (operations.size() != 1) return std::nullopt;
  const Dwarf_Op& only = operations.front();
  if (IsBetween(only, DW_OP_reg0, DW_OP_reg31)) return only.atom - DW_OP_reg0;
  return only.atom == DW_OP_regx ? std::optional(only.number) : std::nullopt;
}

std::vector<Value::Piece> Locate(const Expression& expression, uint64_t size,
                                 const Inputs& inputs) {
  std::vector<Value::Piece> pieces;
  Operations rest = expression.operations;
  for (uint64_t offset = 0; !rest.empty();) {
    const auto end = std::ranges::find_if(rest, [](const Dwarf_Op& operation) {
      return operation.atom == DW_OP_piece || operation.atom == DW_OP_bit_piece;
    });
    if (end == rest.end()) return offset == 0 ? LocateWhole(expression, size, inputs) : pieces;
    if (end->atom == DW_OP_bit_piece) break;
    const Expression part{{rest.begin(), end}, expression.attribute};
    for (Value::Piece& piece : LocateWhole(part, end->number, inputs)) {
      piece.offset += offset;
      pieces.push_back(std::move(piece));
    }
    offset += end->number;
    rest = {end + 1, rest.end()};
  }
  return pieces;
}

std::optional<uint64_t> Compute(const Expression& expression, const Inputs& inputs) {
  if (const std::optional<size_t> number = expression.SoleRegister())
    return inputs.Register(*number);
  return StackMachine(expression.attribute, inputs).Run(expression.operations);
}

std::vector<Value::Piece> PiecesOf(const Dwarf_Block& bytes) {
  std::vector<Value::Piece> pieces;
  for (uint64_t offset = 0; offset < bytes.length; offset += sizeof(uint64_t)) {
    const uint64_t size = std::min(bytes.length - offset, sizeof(uint64_t));
    uint64_t bits = 0;
    std::memcpy(&bits, bytes.data + offset, size);
    pieces.push_back({.offset = offset, .size = size, .bits = bits});
  }
  return pieces;
}

}  // namespace waitgraph::dwarf
