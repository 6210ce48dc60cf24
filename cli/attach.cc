#include "cli/commands.h"
#include "cli/dump.h"
#include "cli/own_process.h"
#include "cli/screen.h"
#include "libwaitgraph/diagnose/inspector.h"
#include "libwaitgraph/monitor/process_handle.h"
#include "libwaitgraph/process/live_machine.h"
#include "libwaitgraph/symbols/debug_files.h"

namespace waitgraph::cli {
namespace {

// About half a second's worth.
constexpr uint64_t kMaxInflatedSize = uint64_t{96} << 20;

// Returns the last view, once the user quits or a process exits.
absl::StatusOr<Report> Watch(Inspector& inspector, ResolveOptions options) {
  options.may_stop = false;  // Rare as a disturbed call is, it must not get a chance every second.
  absl::StatusOr<Report> report = inspector.Dump(options);
  if (!report.ok()) return report;
  for (const Screen screen; screen.Draw(*report) && screen.Pause(std::chrono::seconds(1));) {
    absl::StatusOr<Report> next = inspector.Dump(options);
    if (!next.ok()) {
      report->snapshot.blind_spots.push_back(
          {.kind = BlindSpotKind::kWatchCutShort, .detail = std::string(next.status().message())});
      break;
    }
    report = std::move(next);
  }
  return report;
}

}  // namespace

int Attach(const AttachOptions& options) {
  // To ptrace, the ids in another namespace's /proc would mean other threads.
  const ResolveOptions resolve{.may_stop = !options.no_stop && IsProcOurs(),
                               .runtime_lines = options.common.render.all_frames};
  if (!options.common.render.all_frames) DebugFiles().max_inflated_size = kMaxInflatedSize;
  return Dump(options, [&] {
    if (options.watch) BlockQuitSignals();
    const std::unique_ptr<Machine> machine = ThisMachineKeepingFiles();
    Inspector inspector(*machine, options.pids, options.common);
    return options.watch ? Watch(inspector, resolve) : inspector.Dump(resolve);
  });
}

}  // namespace waitgraph::cli
