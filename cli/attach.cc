#include "cli/commands.h"
#include "cli/common.h"
#include "libwaitgraph/monitor/inspector.h"

namespace waitgraph::cli {

int Attach(const AttachOptions& options) {
  return Dump(options, [&] {
    return Inspector(options.pids)
        .Dump({.may_stop = !options.no_stop, .runtime_lines = options.common.render.all_frames});
  });
}

}  // namespace waitgraph::cli
