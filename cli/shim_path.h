// Where the shim is, from where this program is.
#pragma once

#include <absl/status/statusor.h>

#include <string>

namespace waitgraph::cli {

absl::StatusOr<std::string> FindShim();

}  // namespace waitgraph::cli
