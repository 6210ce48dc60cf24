// The variables in a thread's frames, with their types and values. Nothing here depends on libdw,
// so a test can make them up.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libwaitgraph/model/address_space.h"
#include "libwaitgraph/model/stack.h"

namespace waitgraph {

// What is behind any typedefs and qualifiers. Its symbolizer owns it, and reads it on demand. One
// type may have several of these, so compare names.
class Type {
 public:
  // A reference is a pointer. Rust's enums are unions.
  enum class Kind { kOther, kNumber, kPointer, kRecord, kUnion, kArray };

  struct Member {
    std::string_view name;  // Empty for a base class and for an anonymous member.
    uint64_t offset = 0;
    const Type* type = nullptr;  // Never null.
    bool is_base = false;
  };

  Type() = default;
  Type(const Type&) = delete;
  Type& operator=(const Type&) = delete;
  virtual ~Type() = default;

  virtual Kind kind() const = 0;
  // With its scopes and template arguments. One that has no name of its own takes its typedef's.
  virtual const std::string& name() const = 0;
  // The outermost typedef that it was declared through, without scopes. Empty if none.
  virtual std::string_view alias() const = 0;
  virtual uint64_t size() const = 0;  // 0 if unknown.
  // What a pointer points to, or an array's element. Null otherwise, and for void.
  virtual const Type* target() const = 0;
  // Without static members, bit fields and virtual bases.
  virtual const std::vector<Member>& members() const = 0;
};

// An object, or as much of it as the compiler has kept. It must not outlive its memory.
class Value {
 public:
  // Some bytes of a value that is not in memory as a whole.
  struct Piece {
    uint64_t offset = 0;
    uint64_t size = 0;
    // At most one of these is set.
    std::optional<uint64_t> bits;
    std::optional<Address> address;
    std::shared_ptr<const Value> pointee;  // It would point to this, which has no address.
  };

  Value(const Type& type, const Memory& memory, Address address)
      : type_(&type), memory_(&memory), address_(address) {}
  // With no pieces, it is optimised out.
  Value(const Type& type, const Memory& memory, std::vector<Piece> pieces = {})
      : type_(&type), memory_(&memory), pieces_(std::move(pieces)) {}

  const Type& type() const { return *type_; }
  std::optional<Address> address() const { return address_; }

  // Of anything up to 8 bytes, without its sign extended.
  std::optional<uint64_t> Number() const;
  // Where a pointer points. It may be null.
  std::optional<Address> Pointer() const;
  // Null for a pointer that is null, unknown or to void.
  std::optional<Value> Pointee() const;

  Value Part(uint64_t offset, const Type& type) const;
  // Also looks in base classes.
  std::optional<Value> Member(std::string_view name) const;

 private:
  const Type* type_;
  const Memory* memory_;
  std::optional<Address> address_;
  std::vector<Piece> pieces_;
};

struct Variable {
  std::string_view name;
  const Type* type = nullptr;  // Never null.
  bool is_parameter = false;
  int32_t line = 0;  // Of its declaration. One that is further down has no meaningful value yet.
  std::function<Value()> read;
};

// A call in a function's own source, wherever the thread is now.
struct CallInFrame {
  std::string function;
  Address pc{};  // Inside it.
  int32_t line = 0;
  bool is_current = false;
  // The callee's, with only those values that can still be told. Without debug information for the
  // callee there are none.
  std::vector<Variable> parameters;
  const Type* result = nullptr;
  // What was passed first, if it can still be told, whether or not the callee is described.
  std::function<std::optional<uint64_t>()> first_argument = [] { return std::nullopt; };
  // The same if the registers that calls preserve were then, or will be, as they are now.
  std::function<std::optional<uint64_t>()> first_argument_if_kept = [] { return std::nullopt; };
  // Its own, if it was inlined.
  std::function<std::vector<CallInFrame>()> calls = [] { return std::vector<CallInFrame>(); };
};

// A function that a thread is in. Each inlined call is one too.
struct LiveFrame {
  const Frame* frame = nullptr;  // As Symbolizer::FramesAt gives it. Never null.
  Address pc{};                  // These two are shared with the calls that were inlined into it.
  Address sp{};
  bool has_all_registers = false;   // If not, stopping the thread may give more values.
  std::vector<Variable> variables;  // Those in scope, parameters first and outer blocks first.
  // In the order of their lines. It reads the function's code, so it is slower than the rest.
  std::function<std::vector<CallInFrame>()> calls = [] { return std::vector<CallInFrame>(); };

  // The innermost with that name, or null.
  const Variable* Find(std::string_view name) const;
};

struct LiveStack {
  std::vector<LiveFrame> frames;  // Innermost first.
  bool is_complete = false;
};

}  // namespace waitgraph
