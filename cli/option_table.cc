#include "cli/option_table.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <filesystem>

#include "libwaitgraph/diagnose/saved_files.h"
#include "libwaitgraph/remote/postgres.h"
#include "libwaitgraph/report/formats.h"
#include "libwaitgraph/report/recipe_text.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

absl::Status ValidIf(bool is_valid) {
  return is_valid ? absl::OkStatus() : absl::InvalidArgumentError("");
}

// The choices come in the order of the enum.
template <typename Enum>
absl::Status Choose(Enum& choice, std::string_view choices, std::string_view value) {
  const std::vector<std::string_view> names = Split(choices, "|");
  const auto found = std::ranges::find(names, value);
  if (found != names.end()) choice = static_cast<Enum>(found - names.begin());
  return ValidIf(found != names.end());
}

absl::Status Switch(bool& state, std::string_view value) {
  state = value == "1" || value == "true";
  return ValidIf(state || value == "0" || value == "false");
}

template <auto field>
absl::Status SetSwitch(Options& options, std::string_view value) {
  return Switch(options.*field, value);
}

template <auto field>
absl::Status SetRenderSwitch(Options& options, std::string_view value) {
  return Switch(options.render.*field, value);
}

absl::Status AddOutput(Options& options, std::string_view value) {
  return ValidIf(!options.outputs.emplace_back(value).empty());
}

absl::Status AddHierarchy(Options& options, std::string_view value) {
  return ValidIf(!options.hierarchy_files.emplace_back(value).empty());
}

absl::Status SetFull(Options& options, std::string_view value) {
  absl::Status status = Switch(options.render.full, value);
  options.render.all_frames |= options.render.full;
  return status;
}

absl::Status AddSuppressions(Options& options, std::string_view value) {
  const absl::StatusOr<std::vector<Suppression>> rules = ReadSuppressions(std::string(value));
  options.suppression_files.emplace_back(value);
  if (rules.ok()) std::ranges::copy(*rules, std::back_inserter(options.triage.suppressions));
  return rules.status();
}

absl::Status AddBaseline(Options& options, std::string_view value) {
  const absl::StatusOr<Report> old = ReadSavedReport(std::string(value));
  if (!old.ok()) return old.status();
  options.baseline_files.emplace_back(value);
  options.triage.AddBaseline(*old);
  return absl::OkStatus();
}

// The monitor of a bare preload leaves the working directory.
absl::Status SetSourceRoot(Options& options, std::string_view value) {
  std::error_code error;
  options.render.source_root = std::filesystem::absolute(value, error);
  return ValidIf(!value.empty() && !error);
}

absl::Status AddDebugDir(Options& options, std::string_view value) {
  std::error_code error;
  if (!std::filesystem::is_directory(value, error)) {
    return absl::NotFoundError(
        fmt::format("{} is not a directory; give the one that holds the debug files", value));
  }
  options.debug_dirs.push_back(std::filesystem::absolute(value, error));
  return ValidIf(!error);
}

absl::Status SetPostgres(Options& options, std::string_view value) {
  return CheckConninfo(options.postgres.emplace(value));
}

absl::Status SetHook(Options& options, std::string_view value) {
  return ValidIf(!(options.on_finding = value).empty());
}

absl::Status SetPublish(Options& options, std::string_view value) {
  const absl::StatusOr<RedisUrl> url = ParseRedisUrl(value);
  if (url.ok()) options.publish = *url;
  return url.status();
}

absl::Status SetTimeout(Options& options, std::string_view value) {
  options.timeout = ParseSeconds(value);
  return ValidIf(options.timeout && options.timeout->count() > 0);
}

absl::Status SetStallAfter(Options& options, std::string_view value) {
  options.stall_after = ParseSeconds(value);
  return ValidIf(options.stall_after && options.stall_after->count() > 0);
}

absl::Status SetGrace(Options& options, std::string_view value) {
  const auto grace = ParseSeconds(value);
  if (grace) options.grace = *grace;
  return ValidIf(grace.has_value());
}

absl::Status SetOrderMemory(Options& options, std::string_view value) {
  options.order_memory = size_t{ParseNumber<uint32_t>(value).value_or(0)} << 20;
  return ValidIf(options.order_memory > 0);
}

absl::Status SetRecipe(Options& options, std::string_view value) {
  const absl::StatusOr<Recipe> recipe = ParseRecipe(value);
  if (recipe.ok()) options.recipe = *recipe;
  return recipe.status();
}

constexpr std::string_view kOnDeadlock = "kill|abort|wait";
constexpr std::string_view kFailOn = "hint|warning|error|never";

absl::Status SetOnDeadlock(Options& options, std::string_view value) {
  return Choose(options.on_deadlock, kOnDeadlock, value);
}
absl::Status SetFailOn(Options& options, std::string_view value) {
  return Choose(options.fail_on, kFailOn, value);
}

constexpr OptionScope kAll = OptionScope::kShow;
constexpr OptionScope kLive = OptionScope::kAttachAndCluster;
constexpr OptionScope kCommand = OptionScope::kProvoke;
constexpr OptionScope kRun = OptionScope::kRun;

constexpr OptionSpec kOptions[] = {
    {"output", "FILE", "Also write the report to FILE: {extensions} (repeatable)", kAll, AddOutput},
    {"suppressions", "FILE", "Silence what its lines of KIND:PATTERN match (repeatable)", kAll,
     AddSuppressions},
    {"gen-suppressions", "", "Print such a line under each finding", kAll,
     SetRenderSwitch<&RenderOptions::suppressions>},
    {"baseline", "FILE", "Fail only on findings that this saved report lacks (repeatable)", kAll,
     AddBaseline},
    {"fail-on", kFailOn, "The least level that gives exit status 66 (default: warning)", kAll,
     SetFailOn},
    {"strict", "", "Also print hints and, under run, the cycles that were ruled out", kAll,
     SetRenderSwitch<&RenderOptions::strict>},
    {"fail-if-blind", "", "Exit with status 125 if something went unseen", kAll,
     SetSwitch<&Options::fail_if_blind>},
    {"source-root", "DIR", "What SARIF's paths are relative to (default: the git repository)", kAll,
     SetSourceRoot},
    {"hierarchy", "FILE",
     "Write the order between classes of lock to FILE: .txt, .dot or .svg (repeatable)",
     OptionScope::kRunAndShow, AddHierarchy},
    {"full", "", "Fold and shorten nothing: show every step, thread and frame", kAll, SetFull},
    {"all-frames", "", "Also show the frames of the standard library and the shim", kAll,
     SetRenderSwitch<&RenderOptions::all_frames>},
    {"executors", "", "Also draw the executors and the synchronous calls between them", kAll,
     SetRenderSwitch<&RenderOptions::executors>},
    {"debug-dir", "DIR", "Also look here for debug files, by build-id (repeatable)", kAll,
     AddDebugDir},
    {"debuginfod", "", "Fetch missing debug files from the servers in DEBUGINFOD_URLS", kAll,
     SetSwitch<&Options::debuginfod>},
    {"postgres", "CONNINFO", "Also read the sessions and locks of this PostgreSQL server", kLive,
     SetPostgres},
    {"postgres-queries", "", "Include the text of its queries", kLive,
     SetSwitch<&Options::postgres_queries>},
    {"on-finding", "COMMAND", "Run this shell command for each finding, with it as JSON on stdin",
     kLive, SetHook},
    {"publish", "REDIS_URL", "Publish waits and lock orders, for waitgraph cluster", kRun,
     SetPublish},
    {"timeout", "SECONDS", "After this long, report what every thread is doing and end them all",
     kCommand, SetTimeout},
    {"stall-after", "SECONDS", "The same, once no thread has been able to move for this long", kRun,
     SetStallAfter},
    {"grace", "SECONDS", "How long a cycle that something could still break may stand (default: 5)",
     kCommand, SetGrace},
    {"on-deadlock", kOnDeadlock, "What to do with a process that is stuck (default: kill)", kRun,
     SetOnDeadlock},
    {"order-memory", "MIB", "The monitor's budget for lock orders (default: 256)", kCommand,
     SetOrderMemory},
    {"recipe", "RECIPE", "Hold threads as waitgraph provoke has printed, to make its hang happen",
     kRun, SetRecipe},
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

std::optional<std::chrono::duration<double>> ParseSeconds(std::string_view value) {
  constexpr double kLongest = 1e9;
  double seconds = 0;
  const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), seconds);
  const bool is_valid = error == std::errc() && end == value.data() + value.size() &&
                        seconds >= 0 && seconds <= kLongest;
  return is_valid ? std::optional(std::chrono::duration<double>(seconds)) : std::nullopt;
}

std::span<const OptionSpec> OptionTable() { return kOptions; }

std::string HelpFor(const OptionSpec& spec) {
  const std::vector<std::string_view> all = FormatExtensions();
  const std::string extensions =
      fmt::format("{} or {}", fmt::join(all.begin(), all.end() - 1, ", "), all.back());
  return fmt::format(fmt::runtime(spec.help), fmt::arg("extensions", extensions));
}

absl::Status SetOption(Options& options, const OptionSpec& spec, std::string_view value) {
  const absl::Status status = spec.set(options, value);
  if (status.ok()) return absl::OkStatus();
  if (!status.message().empty())
    return absl::InvalidArgumentError(
        fmt::format("{}: {}", spec.name, std::string(status.message())));
  std::string wanted(spec.value.empty() ? "1 or 0" : spec.value);
  if (spec.value == "SECONDS" || spec.value == "MIB") wanted = "a positive number of " + wanted;
  return absl::InvalidArgumentError(
      fmt::format("{} cannot be \"{}\"; give it {}", spec.name, value, wanted));
}

bool MayHoldPassword(std::string_view text) {
  return Contains(text, "://") || Contains(text, "password");
}

absl::StatusOr<Options> ParsePreloadOptions(std::string_view text) {
  Options options;
  options.on_deadlock = OnDeadlock::kAbort;
  options.is_preload = true;
  if (constexpr size_t kMaxSize = size_t{64} << 10; text.size() > kMaxSize) {
    return absl::InvalidArgumentError("WAITGRAPH_OPTIONS is over 64 KiB; shorten it");
  }
  const auto settings = SplitSettings(text);
  absl::Status status;
  if (!settings) status = absl::InvalidArgumentError("a quote is left open; close it");
  for (const std::string& setting : settings.value_or(std::vector<std::string>())) {
    if (status.ok() && !Trimmed(setting).empty()) status.Update(Apply(options, setting));
  }
  if (status.ok()) return options;
  // A colon outside quotes cuts a URL or a password into pieces, which no message may repeat.
  if (MayHoldPassword(text)) {
    status = absl::InvalidArgumentError(
        "a setting is wrong, and is not shown since it may hold a password; put a value with a "
        "colon in quotes");
  }
  return absl::InvalidArgumentError("in WAITGRAPH_OPTIONS, " + std::string(status.message()));
}

}  // namespace waitgraph
