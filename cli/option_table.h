// The options of the commands and of WAITGRAPH_OPTIONS, from one table.
#pragma once

#include <absl/status/statusor.h>

#include <span>
#include <string>
#include <string_view>

#include "libwaitgraph/monitor/options.h"

namespace waitgraph {

// A monitor takes every option that there is.
using Options = MonitorOptions;

// Which commands take an option. Each but the last includes those after it.
enum class OptionScope { kShow, kAttachAndCluster, kProvoke, kRun, kRunAndShow };

constexpr bool TakesOption(OptionScope command, OptionScope option) {
  return option == OptionScope::kRunAndShow
             ? command == OptionScope::kRun || command == OptionScope::kShow
             : option <= command;
}

struct OptionSpec {
  std::string_view name;
  std::string_view value;  // What it takes. Empty for a switch.
  std::string_view help;   // HelpFor fills in {extensions}.
  OptionScope scope;
  // An error with no message means that the value is not what `value` describes.
  absl::Status (*set)(Options&, std::string_view value);
};

std::optional<std::chrono::duration<double>> ParseSeconds(std::string_view value);

std::span<const OptionSpec> OptionTable();

std::string HelpFor(const OptionSpec& spec);

absl::Status SetOption(Options& options, const OptionSpec& spec, std::string_view value);

// "output=r.json:timeout=30". A value with a colon goes in quotes.
absl::StatusOr<Options> ParsePreloadOptions(std::string_view text);

// Whether no message may repeat this part of what the user wrote.
bool MayHoldPassword(std::string_view text);

}  // namespace waitgraph
