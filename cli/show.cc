#include "cli/commands.h"
#include "cli/dump.h"
#include "libwaitgraph/diagnose/saved_files.h"

namespace waitgraph::cli {

int Show(ShowOptions options) {
  options.inputs = options.files;
  options.inputs.push_back(options.core.executable);
  return Dump(options, [&] {
    return OpenSavedFiles(options.files, options.core,
                          {.runtime_lines = options.common.render.all_frames});
  });
}

}  // namespace waitgraph::cli
