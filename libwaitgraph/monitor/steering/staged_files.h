// The files that steered processes have loaded: what is at an offset, and where a place is.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "interpose/abi/stage.h"
#include "libwaitgraph/model/recipe.h"
#include "libwaitgraph/symbols/lone_module.h"

namespace waitgraph {

class StagedFile {
 public:
  // Each is opened once in a process, so the monitors that `provoke` forks inherit what it has
  // read. One thread at a time may use them.
  static StagedFile& Of(const stage::Module& module);

  // Calls CodeOf in each that has been opened.
  static void FindInAll(const std::vector<CodePlace>& places);

  StagedFile(const std::string& path, const std::string& build_id);

  std::vector<Frame> FramesAt(uint64_t offset);

  // Empty if the place is not in this file.
  const std::vector<CodeRange>& CodeOf(const CodePlace& place);

 private:
  std::string path_;
  std::string build_id_;  // In hex.
  LoneModule module_;
  std::map<CodePlace, std::vector<CodeRange>> code_;
};

}  // namespace waitgraph
