// The value of protocol::kMonitorVariable, by which a process tree finds its monitor.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "interpose/abi/protocol.h"
#include "interpose/platform/sandbox.h"

namespace waitgraph::shim {

struct MonitorAddress {
  char socket_name[protocol::kSocketNameSize];
  char secret[protocol::kSecretSize];
  uint64_t uid;
  uint64_t first_pid;
  uint64_t board;
  uint64_t filter_count;
  CallSet forbidden;
};

std::optional<MonitorAddress> ParseMonitorAddress(const char* value);

// Null unless the entry of an environment has this name.
char* ValueIfNamed(char* entry, std::string_view name);

// The first address in `environment` that is well formed.
std::optional<MonitorAddress> FindMonitorAddress(char* const* environment);

// Rewrites the address in place, so that every copy of the environment's pointers has the news.
void SetFiltersInAddress(char* const* environment, uint64_t filter_count, CallSet forbidden);

}  // namespace waitgraph::shim
