// Which of a program's types are locks and the like, and which only hold a pointer to something.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "interpose/abi/kinds.h"
#include "libwaitgraph/symbols/variables.h"

namespace waitgraph {

// kWord is an integer or an atomic, on which a futex may wait.
enum class Primitive : uint8_t { kNone, kLock, kCondition, kSemaphore, kOther, kWord };

// By the last word of its name, so a code base's own Mutex counts too.
Primitive PrimitiveOf(const Type& type);

bool CanBe(ResourceKind kind, Primitive primitive);

// Whether it only points to a lock, as std::unique_lock does.
bool IsGuardType(const Type& type);

// Its members are no concern of the user's.
bool IsStandardType(const Type& type);

// With its scopes, but without template arguments. Empty for a closure or an anonymous type.
std::string PlainNameOf(const Type& type);

// In lower case: "QReadWriteLock" gives q, read, write and lock.
std::vector<std::string> IdentifierWords(std::string_view identifier);

// Where a smart pointer or a vector keeps what it holds.
struct HeldPointer {
  Type::Member first;
  std::optional<Type::Member> end;  // Of a vector.
};
std::optional<HeldPointer> HeldPointerOf(const Type& type);

}  // namespace waitgraph
