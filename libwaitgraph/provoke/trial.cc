#include "libwaitgraph/provoke/trial.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>

#include "interpose/abi/protocol.h"
#include "libwaitgraph/monitor/steering/replay.h"
#include "libwaitgraph/monitor/steering/staged_files.h"
#include "libwaitgraph/provoke/keeper.h"
#include "libwaitgraph/report/json.h"
#include "libwaitgraph/util/file.h"

namespace waitgraph {
namespace {

constexpr char kReportFile[] = "/report.json";
constexpr char kOutFile[] = "/out";
constexpr char kErrFile[] = "/err";
constexpr size_t kMostOutputKept = size_t{256} << 20;

absl::Status CannotStartTrial(std::string_view what) {
  return absl::UnavailableError(
      fmt::format("cannot {} ({}); check TMPDIR, and the limits on processes and descriptors", what,
                  std::strerror(errno)));
}

bool Redirect(int fd, const std::string& path, int flags) {
  const UniqueFd file(open(path.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR));
  return file && dup2(file.get(), fd) == fd;
}

// The search applies the user's triage, hook and outputs to what it keeps.
MonitorOptions OptionsOfTrial(MonitorOptions options, const std::string& folder) {
  options.outputs = {folder + kReportFile};
  options.triage = {};
  options.on_finding.clear();
  options.fail_on = FailOn::kNever;
  options.fail_if_blind = false;
  options.render.strict = false;
  options.is_trial = true;
  return options;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Trial>> Trial::Start(const TrialSetup& setup, Recipe recipe,
                                                    SharedStage::Purpose purpose) {
  std::error_code ignored;
  std::string folder =
      std::filesystem::absolute(std::filesystem::temp_directory_path(ignored) / "waitgraph-XXXXXX");
  if (mkdtemp(folder.data()) == nullptr)
    return CannotStartTrial("make a folder for a run's output");
  auto trial = std::make_unique<Trial>(folder);
  const std::vector<std::string> command = NarrowedTo(recipe.test, setup.command);
  MonitorOptions options = OptionsOfTrial(setup.options, folder);
  if (recipe.timeout_s != 0) options.timeout = std::chrono::seconds(recipe.timeout_s);
  auto stage = SharedStage::Create(std::move(recipe), purpose);
  if (!stage.ok()) return stage.status();
  options.stage = trial->stage_ = *std::move(stage);
  trial->timeout_ = options.timeout;
  trial->is_ctest_ = IsCTest(command);
  StagedFile::FindInAll(options.stage->places());

  trial->keeper_ = StartKept([&] {
    const bool is_redirected = Redirect(STDIN_FILENO, "/dev/null", O_RDONLY) &&
                               Redirect(STDOUT_FILENO, folder + kOutFile, O_WRONLY | O_CREAT) &&
                               Redirect(STDERR_FILENO, folder + kErrFile, O_WRONLY | O_CREAT);
    return is_redirected ? setup.run(options, command) : protocol::kFailureStatus;
  });
  if (trial->keeper_ < 0) return CannotStartTrial("start a process");
  return trial;
}

Trial::~Trial() {
  if (keeper_ > 0 && !status_) {
    kill(keeper_, kEndAtOnce);
    waitpid(keeper_, nullptr, 0);
  }
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

bool Trial::IsOver() {
  if (int status = 0; !status_ && waitpid(keeper_, &status, WNOHANG) == keeper_) {
    status_ = status;
    took_ = std::chrono::steady_clock::now() - start_;
  }
  return status_.has_value();
}

void Trial::Interrupt() const {
  if (!status_) kill(keeper_, SIGTERM);
}

Report Trial::ReportSoFar() const {
  absl::StatusOr<Report> report = ParseJsonReport(ReadFile(folder_ + kReportFile).value_or(""));
  if (report.ok()) return *std::move(report);
  Report none;
  none.snapshot.blind_spots.push_back({BlindSpotKind::kUnfinished});
  return none;
}

TrialResult Trial::Finish() const {
  TrialResult result{.recipe = stage_->recipe(),
                     .status = status_.value_or(0),
                     .report = ReportSoFar(),
                     .out = ReadFile(folder_ + kOutFile, kMostOutputKept).value_or(""),
                     .err = ReadFile(folder_ + kErrFile, kMostOutputKept).value_or(""),
                     .took = took_,
                     .has_timed_out = timeout_ && took_ >= *timeout_};
  result.profile = ReadProfile(*stage_, result.out, is_ctest_);
  return result;
}

}  // namespace waitgraph
