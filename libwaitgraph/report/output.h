// Report files.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "libwaitgraph/model/report.h"
#include "libwaitgraph/report/formats.h"
#include "libwaitgraph/report/render_options.h"

namespace waitgraph {

class OutputFiles {
 public:
  // Checks that each path names a format and can be written, and changes none of them. Relative
  // paths keep their meaning if the working directory changes.
  static absl::StatusOr<OutputFiles> Prepare(const std::vector<std::string>& paths,
                                             const std::vector<std::string>& hierarchy_paths = {});

  bool empty() const { return files_.empty(); }

  // Replaces each file atomically. Goes on after a failure, and returns the first.
  absl::Status Write(const Report& report, const RenderOptions& options) const;

  // The same for a report that another is to follow. A pipe or a device could not take it back, and
  // so does not get it. A file that cannot be replaced is removed, rather than left out of date.
  void WriteDraft(const Report& report, const RenderOptions& options) const;
  void SpareFromDrafts(const std::vector<std::string>& paths);

 private:
  struct File {
    std::string path;
    Format format;
    bool takes_drafts;

    absl::Status Write(Rendering& rendering) const;
  };

  absl::Status Add(const std::string& path, const absl::StatusOr<Format>& format,
                   bool takes_drafts);

  std::vector<File> files_;
};

}  // namespace waitgraph
