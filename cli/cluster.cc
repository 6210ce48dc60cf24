#include "cli/commands.h"
#include "cli/common.h"
#include "libwaitgraph/diagnose/cluster_watch.h"

namespace waitgraph::cli {
namespace {

// Prints news as `run` does, and returns all of it once the user quits.
absl::StatusOr<Report> Watch(const RedisUrl& url, const Options& options) {
  constexpr timespec kPause{0, 200'000'000};
  const sigset_t quit = BlockQuitSignals();
  absl::StatusOr<OutputFiles> outputs = OutputFiles::Prepare(options.outputs);
  if (!outputs.ok()) return outputs.status();
  Reporter reporter(options, *std::move(outputs));
  ClusterWatch watch(url, options);
  do {
    watch.ReportNews(reporter);
  } while (sigtimedwait(&quit, nullptr, &kPause) < 0);
  reporter.AwaitHooks();
  return reporter.Gathered();
}

}  // namespace

int ShowCluster(const ClusterOptions& options) {
  const absl::StatusOr<RedisUrl> url = ParseRedisUrl(options.url);
  if (!url.ok()) return Fail(url.status());
  return Dump(
      options,
      [&] {
        return options.watch ? Watch(*url, options.common)
                             : ClusterWatch(*url, options.common).Dump();
      },
      /*runs_hook=*/!options.watch);
}

}  // namespace waitgraph::cli
