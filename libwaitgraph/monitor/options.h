// The options of `run` and of WAITGRAPH_OPTIONS, from one table.
#pragma once

#include <absl/status/statusor.h>

#include <chrono>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "libwaitgraph/remote/redis_url.h"
#include "libwaitgraph/report/render_options.h"
#include "libwaitgraph/report/triage.h"

namespace waitgraph {

enum class OnDeadlock { kKill, kAbort, kWait };
enum class FailOn { kWarning, kError, kNever };

struct Options {
  std::vector<std::string> outputs;
  RenderOptions render;
  bool debuginfod = false;
  Triage triage;

  std::optional<std::string> postgres;
  bool postgres_queries = false;
  std::string on_finding;

  std::optional<RedisUrl> publish;
  std::optional<std::chrono::duration<double>> timeout;
  OnDeadlock on_deadlock = OnDeadlock::kKill;
  FailOn fail_on = FailOn::kWarning;
  bool strict = false;
  size_t order_memory = size_t{256} << 20;  // In bytes, for all processes together.
};

// Which commands take an option. Each includes those after it.
enum class OptionScope { kShow, kAttachAndCluster, kRun };

struct OptionSpec {
  std::string_view name;
  std::string_view value;  // What it takes. Empty for a switch.
  std::string_view help;
  OptionScope scope;
  // An error with no message means that the value is not what `value` describes.
  absl::Status (*set)(Options&, std::string_view value);
};

std::span<const OptionSpec> OptionTable();

absl::Status SetOption(Options& options, const OptionSpec& spec, std::string_view value);

// "output=r.json:timeout=30". A value with a colon goes in quotes.
absl::StatusOr<Options> ParsePreloadOptions(std::string_view text);

}  // namespace waitgraph
