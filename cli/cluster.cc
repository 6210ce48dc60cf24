#include "cli/commands.h"
#include "cli/dump.h"
#include "cli/own_process.h"
#include "libwaitgraph/diagnose/cluster_watch.h"

namespace waitgraph::cli {
namespace {

// Prints news as `run` does, and all of it again once the user quits.
int WatchCluster(const RedisUrl& url, const DumpOptions& options) {
  constexpr timespec kPause{0, 200'000'000};
  const absl::StatusOr<Destinations> destinations = Destinations::Prepare(options);
  if (!destinations.ok()) return Fail(destinations.status());
  const sigset_t quit = BlockQuitSignals();
  Reporter reporter(options.common, destinations->files());
  ClusterWatch watch(url, options.common);
  do {
    watch.ReportNews(reporter);
  } while (sigtimedwait(&quit, nullptr, &kPause) < 0);
  reporter.AwaitHooks();
  const Report& report = reporter.Merged();
  return ExitStatusOf(report, options, destinations->Deliver(report));
}

}  // namespace

int ShowCluster(const ClusterOptions& options) {
  const absl::StatusOr<RedisUrl> url = ParseRedisUrl(options.url);
  if (!url.ok()) return Fail(url.status());
  if (options.watch) return WatchCluster(*url, options);
  return Dump(options, [&] { return ClusterWatch(*url, options.common).Dump(); });
}

}  // namespace waitgraph::cli
