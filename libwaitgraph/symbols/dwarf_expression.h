// Evaluates DWARF expressions, which libdw only decodes.
#pragma once

#include <elfutils/libdw.h>

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "libwaitgraph/symbols/variables.h"

namespace waitgraph::dwarf {

struct Expression {
  std::span<const Dwarf_Op> operations;
  Dwarf_Attribute attribute{};  // That it came from, which a few operations need.

  // Empty if there is none at `pc`, which is the file's own address.
  static Expression Of(Dwarf_Die entry, unsigned name, Dwarf_Addr pc);

  // If it says only that the value is in a register.
  std::optional<size_t> SoleRegister() const;
};

// What an expression may ask about its frame. Null stands for unknown.
class Inputs {
 public:
  virtual ~Inputs() = default;

  virtual uint64_t Bias() const = 0;
  virtual std::optional<uint64_t> Register(size_t number) const = 0;
  virtual std::optional<uint64_t> RegisterOnEntry(size_t number) const = 0;
  virtual std::optional<uint64_t> FrameBase() const = 0;
  virtual std::optional<uint64_t> CallersStackPointer() const = 0;
  virtual std::optional<uint64_t> Load(Address address, uint64_t size) const = 0;
  virtual std::optional<Value> ValueOf(Dwarf_Die variable) const = 0;
};

// Where each part of an object of `size` bytes is. Those that are unknown are left out.
std::vector<Value::Piece> Locate(const Expression& expression, uint64_t size, const Inputs& inputs);

// For an expression that gives a number rather than a place.
std::optional<uint64_t> Compute(const Expression& expression, const Inputs& inputs);

std::vector<Value::Piece> PiecesOf(const Dwarf_Block& bytes);

}  // namespace waitgraph::dwarf
