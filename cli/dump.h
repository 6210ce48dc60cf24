// What attach, show and cluster do with the one report that each ends with.
#pragma once

#include <absl/status/statusor.h>

#include <functional>

#include "cli/commands.h"
#include "libwaitgraph/report/formats.h"
#include "libwaitgraph/report/output.h"

namespace waitgraph::cli {

// Stdout and the files of -o.
class Destinations {
 public:
  // Sets up our own process too. Call it before the work, which a wrong option would waste.
  static absl::StatusOr<Destinations> Prepare(const DumpOptions& options);

  const OutputFiles& files() const { return files_; }

  // Goes on after a failure, and returns the first.
  absl::Status Deliver(const Report& report) const;

 private:
  Destinations(Format format, OutputFiles files, RenderOptions render)
      : format_(format), files_(std::move(files)), render_(std::move(render)) {}

  Format format_;
  OutputFiles files_;
  RenderOptions render_;
};

int ExitStatusOf(const Report& report, const DumpOptions& options, const absl::Status& delivery);

// Triages and delivers the report that `make` gives, and runs the hook for each finding.
int Dump(const DumpOptions& options, const std::function<absl::StatusOr<Report>()>& make);

// Runs --on-finding for each, one after another.
void RunFindingHooks(const Report& report, const DiagnoseOptions& options);

}  // namespace waitgraph::cli
