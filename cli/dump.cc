#include "cli/dump.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstring>

#include "cli/own_process.h"
#include "libwaitgraph/diagnose/failure.h"
#include "libwaitgraph/diagnose/finding_hook.h"
#include "libwaitgraph/diagnose/outputs.h"
#include "libwaitgraph/diagnose/reporter.h"
#include "libwaitgraph/util/file.h"

namespace waitgraph::cli {

absl::StatusOr<Destinations> Destinations::Prepare(const DumpOptions& options) {
  ConfigureOwnProcess(options.common);
  const absl::StatusOr<Format> format = FormatNamed(options.format);
  if (!format.ok()) return format.status();
  absl::StatusOr<OutputFiles> files = PrepareOutputs(options.common, options.inputs);
  if (!files.ok()) return files.status();
  return Destinations(*format, *std::move(files), options.common.render);
}

absl::Status Destinations::Deliver(const Report& report) const {
  absl::Status status = files_.Write(report, render_);
  const absl::StatusOr<std::string> printed =
      format_.Render(report, ForStream(render_, STDOUT_FILENO));
  status.Update(printed.status());
  if (printed.ok() && !WriteAll(STDOUT_FILENO, *printed) && errno != EPIPE) {
    status.Update(absl::UnavailableError(fmt::format(
        "cannot print the report ({}); save it with -o instead", std::strerror(errno))));
  }
  return status;
}

void RunFindingHooks(const Report& report, const DiagnoseOptions& options) {
  FindingHook hook(options.on_finding);
  const auto run_hook = [&](const Finding& finding) {
    SayIfFailed(hook.Start(report.snapshot, finding));
    SayIfFailed(hook.Await());
  };
  for (const Finding& finding : report.findings) run_hook(finding);
  if (options.fail_on == FailOn::kHint) {
    for (const Finding& hint : report.hints) run_hook(hint);
  }
}

int ExitStatusOf(const Report& report, const DumpOptions& options, const absl::Status& delivery) {
  if (!delivery.ok()) return Fail(delivery);
  return FailureStatusOf(report, options.common);
}

int Dump(const DumpOptions& options, const std::function<absl::StatusOr<Report>()>& make) {
  const absl::StatusOr<Destinations> destinations = Destinations::Prepare(options);
  if (!destinations.ok()) return Fail(destinations.status());
  absl::StatusOr<Report> report = make();
  if (!report.ok()) return Fail(report.status());
  options.common.triage.Apply(*report);
  const absl::Status delivery = destinations->Deliver(*report);
  RunFindingHooks(*report, options.common);
  return ExitStatusOf(*report, options, delivery);
}

}  // namespace waitgraph::cli
