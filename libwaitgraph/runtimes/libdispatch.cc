// libdispatch.
#include "interpose/abi/libdispatch.h"

#include "libwaitgraph/runtimes/runtime.h"

namespace waitgraph {
namespace {

// Its own workers take a serial queue without any call that a wrapper could see.
std::optional<pid_t> DispatchQueueOwner(const Memory& memory, Address queue) {
  const std::optional<uint32_t> state = memory.Read<uint32_t>(queue + libdispatch::kStateOffset);
  return state ? std::optional(libdispatch::OwnerIn(*state)) : std::nullopt;
}

}  // namespace

Runtime LibdispatchRuntime() {
  return {.frames = {.modules = {"libdispatch*"}},
          .blocking_functions = {{"*dispatch_group_wait*", ResourceKind::kDispatchGroup}},
          .owner_fields = {{ResourceKind::kDispatchQueue, DispatchQueueOwner}}};
}

}  // namespace waitgraph
