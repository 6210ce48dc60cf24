#include "libwaitgraph/capture/glibc.h"

#include <linux/futex.h>

namespace waitgraph::glibc {
namespace {

// The start of pthread_mutex_t. Static initialisers fix this layout for good.
struct Mutex {
  uint32_t word;
  uint32_t count;
  int32_t owner;
  uint32_t users;
  uint32_t kind;
};

constexpr uint32_t kRobust = 16;
constexpr uint32_t kInheritsPriority = 32;
// The type, the flags above, priority protection, process sharing and the two elision flags.
constexpr uint32_t kKindBits = 0x3f3;

}  // namespace

std::optional<pid_t> MutexOwner(const Memory& memory, Address mutex) {
  const std::optional<Mutex> fields = memory.Read<Mutex>(mutex);
  if (!fields || (fields->kind & ~kKindBits) != 0) return std::nullopt;
  if ((fields->kind & (kRobust | kInheritsPriority)) != 0) {
    return static_cast<pid_t>(fields->word & FUTEX_TID_MASK);
  }
  return fields->word != 0 ? fields->owner : 0;
}

}  // namespace waitgraph::glibc
