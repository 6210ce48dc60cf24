#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>

#include "cli/commands.h"
#include "cli/own_process.h"
#include "interpose/abi/protocol.h"
#include "libwaitgraph/report/formats.h"
#include "libwaitgraph/util/stderr.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph::cli {
namespace {

void AddTableOptions(CLI::App& command, Options& options, OptionScope scope) {
  for (const OptionSpec& spec : OptionTable()) {
    if (!TakesOption(scope, spec.scope)) continue;
    const auto set = [&options, &spec](const std::string& value) {
      const absl::Status status = SetOption(options, spec, value);
      if (status.ok()) return;
      // The message starts with the option's name, which the parser adds too.
      const std::string message(status.message());
      throw CLI::ValidationError(message.substr(message.find(' ') + 1));
    };
    const std::string names = fmt::format("{}--{}", spec.name == "output" ? "-o," : "", spec.name);
    if (spec.value.empty()) {
      command.add_flag_callback(
          names, [set] { set("1"); }, HelpFor(spec));
    } else {
      command.add_option(names)
          ->description(HelpFor(spec))
          ->type_name(std::string(spec.value))
          ->expected(1)
          ->take_all()
          ->each(set);
    }
  }
}

void AddDumpOptions(CLI::App& command, DumpOptions& options, OptionScope scope) {
  AddTableOptions(command, options.common, scope);
  command.add_option("--format", options.format, "What to print on stdout (default: text)")
      ->type_name(fmt::format("{}", fmt::join(FormatNames(), "|")));
}

void AddNumberOption(CLI::App& command, const std::string& name, uint64_t& number, uint64_t least,
                     uint64_t most, const std::string& help) {
  const auto set = [=, &number](const std::string& value) {
    const std::optional<uint64_t> given = ParseNumber<uint64_t>(value);
    if (!given || *given < least || *given > most) {
      throw CLI::ValidationError(fmt::format(
          "cannot be \"{}\"; give it a whole number from {} to {}", value, least, most));
    }
    number = *given;
  };
  command.add_option(name)->description(help)->type_name("N")->expected(1)->take_all()->each(set);
}

void AddSearchOptions(CLI::App& command, SearchOptions& options) {
  constexpr uint64_t kMostRuns = 1'000'000'000;
  constexpr uint64_t kMostJobs = 1024;
  AddNumberOption(command, "--runs", options.runs, 1, kMostRuns,
                  "Stop after this many runs, not counting replays (default: 100)");
  const auto set_budget = [&options](const std::string& value) {
    options.budget = ParseSeconds(value);
    if (!options.budget || options.budget->count() == 0) {
      throw CLI::ValidationError(
          fmt::format("cannot be \"{}\"; give it a positive number of SECONDS", value));
    }
  };
  command.add_option("--budget")
      ->description("Stop searching after this long")
      ->type_name("SECONDS")
      ->expected(1)
      ->take_all()
      ->each(set_budget);
  AddNumberOption(command, "--jobs", options.jobs, 1, kMostJobs,
                  "Make this many runs at once (default: 1)");
  AddNumberOption(command, "--seed", options.seed, 0, UINT64_MAX,
                  "Try equally likely points in another order (default: 0)");
  command.add_flag("--keep-going", options.keeps_going, "Search on after a finding");
}

int UsageError(const CLI::App& app, std::string_view problem) {
  // The parser repeats the arguments that it does not expect.
  if (const bool is_ours = Contains(problem, ": that is not a ");
      !is_ours && MayHoldPassword(problem)) {
    problem = "an argument is not expected here, and is not shown since it may hold a password";
  }
  const auto chosen = app.get_subcommands();
  const std::string command = chosen.empty() ? "" : chosen.front()->get_name() + " ";
  return Fail(
      absl::InvalidArgumentError(fmt::format("{}; see waitgraph {}--help", problem, command)));
}

int Main(std::vector<std::string> arguments) {
  ReserveStandardDescriptors();
  if (arguments.size() == 2 && arguments.front() == protocol::kMonitorCommand) {
    StopBlockingOnStderr();
    const int status = ServePreload(ParseNumber<pid_t>(arguments.back()).value_or(0));
    while (!AwaitStderr()) continue;
    return status;
  }
  ExitWhenOutOfMemory(true);

  CLI::App app("Explains hangs: who waits for whom, and where.", "waitgraph");
  app.set_version_flag("--version", "waitgraph " WAITGRAPH_VERSION);
  app.require_subcommand(0, 1);

  Options run_options;
  CLI::App& run = *app.add_subcommand("run", "Watch a command and its descendants");
  run.footer("The command follows the options: waitgraph run [OPTIONS] -- COMMAND...");
  run.prefix_command();
  AddTableOptions(run, run_options, OptionScope::kRun);

  ProvokeOptions provoke_options;
  CLI::App& provoke = *app.add_subcommand(
      "provoke", "Run a command again and again, holding threads until a rare hang happens");
  provoke.footer(
      "The command follows the options, and must be safe to repeat: waitgraph provoke [OPTIONS] -- "
      "COMMAND...");
  provoke.prefix_command();
  AddSearchOptions(provoke, provoke_options.search);
  AddTableOptions(provoke, provoke_options.common, OptionScope::kProvoke);

  AttachOptions attach_options;
  CLI::App& attach = *app.add_subcommand("attach", "Dump the graph of running processes");
  AddDumpOptions(attach, attach_options, OptionScope::kAttachAndCluster);
  attach.add_flag("--no-stop", attach_options.no_stop,
                  "Never stop a thread, even if stacks are then cut short");
  attach.add_flag("--watch", attach_options.watch, "Keep a live view in the terminal, until q");
  attach.add_option("PID", attach_options.pids, "The processes")->required()->type_name("");

  ShowOptions show_options;
  CLI::App& show = *app.add_subcommand("show", "The same from core files or saved reports");
  AddDumpOptions(show, show_options, OptionScope::kShow);
  show.add_option("--exe", show_options.core.executable, "The program that made the core")
      ->type_name("")
      ->check(CLI::ExistingFile);
  show.add_option("--sysroot", show_options.core.sysroot,
                  "A copy of the files of the core's machine")
      ->type_name("")
      ->check(CLI::ExistingDirectory);
  show.add_option("FILE", show_options.files, "Several are merged")->required()->type_name("");

  ClusterOptions cluster_options;
  CLI::App& cluster =
      *app.add_subcommand("cluster", "The same across the hosts that publish to Redis");
  AddDumpOptions(cluster, cluster_options, OptionScope::kAttachAndCluster);
  cluster.add_flag("--watch", cluster_options.watch,
                   "Report findings as they come, until interrupted");
  cluster.add_option("REDIS_URL", cluster_options.url, "As given to run --publish")
      ->required()
      ->type_name("");

  const CLI::App& shim_path = *app.add_subcommand("shim-path", "Print the path for LD_PRELOAD");

  // What follows "--" is the command's, word for word.
  std::vector<std::string> command;
  if (!arguments.empty() && (arguments.front() == "run" || arguments.front() == "provoke")) {
    const auto separator = std::ranges::find(arguments, "--");
    command.assign(separator, arguments.end());
    arguments.erase(separator, arguments.end());
  }
  try {
    app.parse(std::vector(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::Success& success) {
    return app.exit(success);
  } catch (const CLI::ParseError& error) {
    return UsageError(app, error.what());
  }

  if (attach) return Attach(attach_options);
  if (show) return Show(std::move(show_options));
  if (cluster) return ShowCluster(cluster_options);
  if (shim_path) return PrintShimPath();
  if (!run && !provoke)
    return UsageError(app, "choose a command: run, provoke, attach, show, cluster or shim-path");
  const std::vector<std::string> rest = (run ? run : provoke).remaining();
  if (!rest.empty() && rest.front().starts_with('-')) {
    return UsageError(app, fmt::format("there is no option {}", rest.front()));
  }
  if (rest.empty() && !command.empty()) command.erase(command.begin());
  command.insert(command.begin(), rest.begin(), rest.end());
  if (command.empty()) return UsageError(app, "give a command to run after --");
  return run ? Run(run_options, command) : Provoke(provoke_options, command);
}

}  // namespace
}  // namespace waitgraph::cli

int main(int argc, char** argv) {
  try {
    return waitgraph::cli::Main({argv + std::min(argc, 1), argv + argc});
  } catch (const std::exception& error) {
    return waitgraph::cli::Fail(
        absl::InternalError(std::string("internal error: ") + error.what()));
  }
}
