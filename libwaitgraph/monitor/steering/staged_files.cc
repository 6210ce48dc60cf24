#include "libwaitgraph/monitor/steering/staged_files.h"

#include <absl/strings/escaping.h>

#include "libwaitgraph/ledger/ledger.h"
#include "libwaitgraph/runtimes/runtimes.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

// By path and build-id.
auto& OpenedFiles() {
  static auto& files = *new std::map<std::pair<std::string, std::string>, StagedFile>();
  return files;
}

}  // namespace

void StagedFile::FindInAll(const std::vector<CodePlace>& places) {
  for (auto& [name, file] : OpenedFiles()) {
    for (const CodePlace& place : places) file.CodeOf(place);
  }
}

StagedFile& StagedFile::Of(const stage::Module& module) {
  const std::string path = TextOf(module.path);
  const std::string build_id(reinterpret_cast<const char*>(module.build_id),
                             std::min<size_t>(module.build_id_size, sizeof(module.build_id)));
  return OpenedFiles().try_emplace({path, build_id}, path, build_id).first->second;
}

StagedFile::StagedFile(const std::string& path, const std::string& build_id)
    : path_(path),
      build_id_(absl::BytesToHexString(build_id)),
      module_({.path = path, .sources = {path}, .build_id = build_id}, "",
              /*wants_debug_file=*/!Runtimes::Known().IsFoundation(path)) {}

std::vector<Frame> StagedFile::FramesAt(uint64_t offset) {
  const std::optional<Address> address = module_.AddressOf(Address{offset});
  if (!address) return {};
  std::vector<Frame> frames = module_.symbolizer().FramesAt(*address);
  for (Frame& frame : frames) frame.is_library = Runtimes::Known().IsLibraryFrame(frame);
  return frames;
}

const std::vector<CodeRange>& StagedFile::CodeOf(const CodePlace& place) {
  const auto [entry, is_new] = code_.try_emplace(place);
  if (!is_new) return entry->second;
  if (place.line > 0) {
    if (!Runtimes::Known().IsFoundation(path_))
      entry->second = module_.CodeOfLine(place.file, place.line);
  } else if (place.build_id.empty() ? BaseName(path_) == place.file
                                    : build_id_.starts_with(place.build_id)) {
    entry->second = {{Raw(place.offset), Raw(place.offset) + 1}};
  }
  return entry->second;
}

}  // namespace waitgraph
