#include "libwaitgraph/monitor/options.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "libwaitgraph/services/postgres.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

// The choices come in the order of the enum.
template <typename Enum>
bool Choose(Enum& choice, std::string_view choices, std::string_view value) {
  const std::vector<std::string_view> names = Split(choices, "|");
  const auto found = std::ranges::find(names, value);
  if (found != names.end()) choice = static_cast<Enum>(found - names.begin());
  return found != names.end();
}

bool Switch(bool& state, std::string_view value) {
  state = value == "1" || value == "true";
  return state || value == "0" || value == "false";
}

bool SetTimeout(Options& options, std::string_view value) {
  constexpr double kLongest = 1e9;
  double seconds = 0;
  const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), seconds);
  options.timeout.emplace(seconds);
  return error == std::errc() && end == value.data() + value.size() && seconds > 0 &&
         seconds <= kLongest;
}

constexpr std::string_view kOnDeadlock = "kill|abort|wait";
constexpr std::string_view kFailOn = "warning|error|never";

constexpr OptionSpec kOptions[] = {
    {"output", "FILE", "Also write the report to FILE: .txt, .json or .dot (repeatable)",
     OptionScope::kShow,
     [](Options& options, std::string_view value) {
       options.outputs.emplace_back(value);
       return !value.empty();
     }},
    {"all-frames", "", "Also show the frames of the standard library and the shim",
     OptionScope::kShow,
     [](Options& options, std::string_view value) {
       return Switch(options.render.all_frames, value);
     }},
    {"executors", "", "Also draw the executors and the synchronous calls between them",
     OptionScope::kShow,
     [](Options& options, std::string_view value) {
       return Switch(options.render.executors, value);
     }},
    {"debuginfod", "", "Fetch missing debug files from the servers in DEBUGINFOD_URLS",
     OptionScope::kShow,
     [](Options& options, std::string_view value) { return Switch(options.debuginfod, value); }},
    {"postgres", "CONNINFO", "Also read the sessions and locks of this PostgreSQL server",
     OptionScope::kAttachAndCluster,
     [](Options& options, std::string_view value) {
       return CheckConninfo(options.postgres.emplace(value)).ok();
     }},
    {"postgres-queries", "", "Include the text of its queries", OptionScope::kAttachAndCluster,
     [](Options& options, std::string_view value) {
       return Switch(options.postgres_queries, value);
     }},
    {"on-finding", "COMMAND", "Run this shell command for each finding, with it as JSON on stdin",
     OptionScope::kAttachAndCluster,
     [](Options& options, std::string_view value) {
       return !(options.on_finding = value).empty();
     }},
    {"publish", "REDIS_URL", "Publish waits and lock orders, for waitgraph cluster",
     OptionScope::kRun,
     [](Options& options, std::string_view value) {
       const absl::StatusOr<RedisUrl> url = ParseRedisUrl(value);
       if (url.ok()) options.publish = *url;
       return url.ok();
     }},
    {"timeout", "SECONDS", "After this long, report what every thread is doing and end them all",
     OptionScope::kRun, SetTimeout},
    {"on-deadlock", kOnDeadlock, "What to do with a process that is stuck (default: kill)",
     OptionScope::kRun,
     [](Options& options, std::string_view value) {
       return Choose(options.on_deadlock, kOnDeadlock, value);
     }},
    {"fail-on", kFailOn, "The least severity that gives exit status 66 (default: warning)",
     OptionScope::kRun,
     [](Options& options, std::string_view value) {
       return Choose(options.fail_on, kFailOn, value);
     }},
    {"strict", "", "Also list the cycles of locks that were ruled out, with the reason",
     OptionScope::kRun,
     [](Options& options, std::string_view value) { return Switch(options.strict, value); }},
    {"order-memory", "MIB", "The monitor's budget for lock orders (default: 256)",
     OptionScope::kRun,
     [](Options& options, std::string_view value) {
       options.order_memory = size_t{ParseNumber<uint32_t>(value).value_or(0)} << 20;
       return options.order_memory > 0;
     }},
};

// Splits at colons outside quotes, and drops the quotes. Null if one is left open.
std::optional<std::vector<std::string>> SplitSettings(std::string_view text) {
  std::vector<std::string> settings(1);
  char quote = '\0';
  for (const char letter : text) {
    if (quote != '\0' && letter == quote) {
      quote = '\0';
    } else if (quote == '\0' && (letter == '"' || letter == '\'') &&
               Trimmed(settings.back()).ends_with('=')) {
      quote = letter;
    } else if (quote == '\0' && letter == ':') {
      settings.emplace_back();
    } else {
      settings.back() += letter;
    }
  }
  return quote == '\0' ? std::optional(settings) : std::nullopt;
}

absl::Status Apply(Options& options, std::string_view setting) {
  const size_t equals = setting.find('=');
  std::string name(Trimmed(setting.substr(0, equals)));
  std::ranges::replace(name, '_', '-');
  const auto* spec = std::ranges::find(kOptions, name, &OptionSpec::name);
  if (spec == std::end(kOptions)) {
    std::vector<std::string_view> names;
    for (const OptionSpec& each : kOptions) names.push_back(each.name);
    return absl::InvalidArgumentError(
        fmt::format("there is no option \"{}\"; the options are {}", name, fmt::join(names, ", ")));
  }
  const std::string_view implied = spec->value.empty() ? "1" : "";
  return SetOption(
      options, *spec,
      equals == std::string_view::npos ? implied : Trimmed(setting.substr(equals + 1)));
}

}  // namespace

std::span<const OptionSpec> OptionTable() { return kOptions; }

absl::Status SetOption(Options& options, const OptionSpec& spec, std::string_view value) {
  if (spec.set(options, value)) return absl::OkStatus();
  // These two may hold a password.
  if (spec.value == "CONNINFO" || spec.value == "REDIS_URL") {
    const absl::Status problem = spec.value == "CONNINFO" ? CheckConninfo(std::string(value))
                                                          : ParseRedisUrl(value).status();
    return absl::InvalidArgumentError(
        fmt::format("{}: {}", spec.name, std::string(problem.message())));
  }
  std::string wanted(spec.value.empty() ? "1 or 0" : spec.value);
  if (spec.value == "SECONDS" || spec.value == "MIB") wanted = "a positive number of " + wanted;
  return absl::InvalidArgumentError(
      fmt::format("{} cannot be \"{}\"; give it {}", spec.name, value, wanted));
}

absl::StatusOr<Options> ParsePreloadOptions(std::string_view text) {
  Options options{.on_deadlock = OnDeadlock::kAbort};
  const auto settings = SplitSettings(text);
  absl::Status status;
  if (!settings) status = absl::InvalidArgumentError("a quote is left open; close it");
  for (const std::string& setting : settings.value_or(std::vector<std::string>())) {
    if (!Trimmed(setting).empty()) status.Update(Apply(options, setting));
  }
  if (status.ok()) return options;
  // A colon outside quotes cuts a URL or a password into pieces, which no message may repeat.
  if (Contains(text, "://") || Contains(text, "password")) {
    status = absl::InvalidArgumentError(
        "a setting is wrong, and is not shown since it may hold a password; put a value with a "
        "colon in quotes");
  }
  return absl::InvalidArgumentError("in WAITGRAPH_OPTIONS, " + std::string(status.message()));
}

}  // namespace waitgraph
