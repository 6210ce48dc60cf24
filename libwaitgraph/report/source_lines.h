// The lines of a source file around a frame.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "libwaitgraph/model/snapshot.h"

namespace waitgraph {

class SourceLines {
 public:
  // By their numbers. Empty if the file cannot be read, or is not named like source code: a report
  // from somebody else could name any file.
  std::map<int32_t, std::string> Around(const Frame& frame);

 private:
  std::map<std::string, std::vector<std::string>> files_;
};

}  // namespace waitgraph
