#include "interpose/steering/allocations.h"

#include <algorithm>
#include <string_view>

#include "interpose/core/points.h"
#include "interpose/platform/references.h"
#include "interpose/platform/symbol_table.h"

namespace waitgraph::shim {
namespace {

constexpr const char* kAllocators[] = {"_Znwm", "_Znam", "malloc", "calloc"};
constexpr size_t kOperatorsNew = 2;

// Those with one argument ignore the second.
using Allocator = void*(size_t, size_t);
Allocator* real_allocators[std::size(kAllocators)];

template <size_t kWhich>
void* AllocateAtPoint(size_t first, size_t second) {
  ReachPoint(PointKind::kAllocate, 0, ThisCaller());
  return real_allocators[kWhich](first, second);
}

constexpr Allocator* kStandIns[] = {AllocateAtPoint<0>, AllocateAtPoint<1>, AllocateAtPoint<2>,
                                    AllocateAtPoint<3>};

bool IsNamedAny(const LoadedObject& object, std::initializer_list<std::string_view> parts) {
  const std::string_view path = object.map.l_name != nullptr ? object.map.l_name : "";
  return std::ranges::any_of(parts, [&](auto part) { return path.find(part) != path.npos; });
}

template <typename Visit>
void ForEachPermanentObject(Visit visit) {
  LoaderWalk walk(libc::IsOnlyThread() ? ForeignMemory::kDirectly : ForeignMemory::kSafely);
  while (const LoadedObject* object = walk.Next()) {
    if (object->is_permanent && object->way == ForeignMemory::kDirectly) visit(*object);
  }
}

void RebindAllocators(const LoadedObject& object) {
  // These allocate under locks that the shim cannot see, or are allocators themselves.
  SymbolTable symbols(object);
  if (IsShim(object) || IsNamedAny(object, {"/ld-", "/libgcc_s."}) ||
      (!IsMainProgram(object) && symbols.Find("malloc") != nullptr)) {
    return;
  }
  // Its operator new calls malloc, which would be the same point again.
  const size_t count = symbols.Find(kAllocators[0]) != nullptr && !IsMainProgram(object)
                           ? kOperatorsNew
                           : std::size(kAllocators);
  symbols.ForEachReference([&](std::string_view name, uint64_t place) {
    for (size_t i = 0; i < count; ++i) {
      if (name == kAllocators[i] && real_allocators[i] != nullptr)
        Rebind(object, place, AsWord(kStandIns[i]));
    }
  });
}

}  // namespace

void MakeAllocationsPoints() {
  bool is_sanitized = false;
  ForEachPermanentObject([&](const LoadedObject& object) {
    SymbolTable symbols(object);
    is_sanitized |= symbols.Find("__interceptor_malloc") != nullptr;
    for (size_t i = 0; i < std::size(kAllocators); ++i) {
      if (real_allocators[i] == nullptr)
        real_allocators[i] = reinterpret_cast<Allocator*>(symbols.Find(kAllocators[i]));
    }
  });
  // A sanitizer's allocators are reached by names and ways of its own.
  if (!is_sanitized) ForEachPermanentObject(RebindAllocators);
}

}  // namespace waitgraph::shim
