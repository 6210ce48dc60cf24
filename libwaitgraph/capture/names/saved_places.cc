#include "libwaitgraph/capture/names/saved_places.h"

#include <boost/algorithm/hex.hpp>
#include <map>

#include "libwaitgraph/capture/names/source_names.h"
#include "libwaitgraph/runtimes/runtimes.h"
#include "libwaitgraph/symbols/lone_module.h"

namespace waitgraph {
namespace {

// Empty for what is not hex.
std::string BytesOfHex(const std::string& hex) {
  try {
    return boost::algorithm::unhex(hex);
  } catch (const boost::algorithm::hex_decode_error&) {
    return "";
  }
}

// Each module that a snapshot mentions.
class SavedModules {
 public:
  SavedModules(const FileSearch& search, bool runtime_lines)
      : search_(search), runtime_lines_(runtime_lines) {}

  std::optional<LoadedPlace> Load(const ModulePlace& place) {
    if (place.build_id.empty() ||
        place.build_id.find_first_not_of("0123456789abcdef") != std::string::npos ||
        (!runtime_lines_ && Runtimes::Known().IsFoundation(place.module))) {
      return std::nullopt;
    }
    std::optional<LoneModule>& module = modules_[{place.module, place.build_id}];
    if (!module) {
      module.emplace(
          Module{.path = place.module,
                 .sources = {search_.executable, search_.root + place.module, place.module},
                 .build_id = BytesOfHex(place.build_id)},
          search_.root, /*wants_debug_file=*/true);
    }
    const std::optional<Address> address = module->AddressOf(place.offset);
    return address ? std::optional(LoadedPlace{&module->symbolizer(), *address}) : std::nullopt;
  }

 private:
  const FileSearch& search_;
  bool runtime_lines_;
  std::map<std::pair<std::string, std::string>, std::optional<LoneModule>> modules_;
};

void NameFrames(Stack& stack, SavedModules& modules, std::set<std::string>& found) {
  std::vector<Frame> frames;
  for (const Frame& saved : stack.frames) {
    const bool had_debug_info =
        !saved.file.empty() || saved.is_inlined || (!frames.empty() && frames.back().is_inlined);
    const std::optional<LoadedPlace> place =
        had_debug_info ? std::nullopt : modules.Load({saved.module, saved.build_id, saved.offset});
    std::vector<Frame> named;
    if (place) named = place->symbolizer->FramesAt(place->address);
    const bool has_line = !named.empty() && !named.front().file.empty();
    if (!has_line && (named.empty() || named.back().function.empty() || !saved.function.empty())) {
      frames.push_back(saved);
      continue;
    }
    if (has_line) found.insert(saved.build_id);
    for (Frame& frame : named) {
      frame.is_library = Runtimes::Known().IsLibraryFrame(frame);
      frames.push_back(std::move(frame));
    }
  }
  stack.frames = std::move(frames);
}

}  // namespace

std::set<std::string> NameSavedPlaces(Snapshot& snapshot, const FileSearch& search,
                                      bool runtime_lines) {
  SavedModules modules(search, runtime_lines);
  std::set<std::string> found;
  for (Stack& stack : snapshot.stacks.rows) NameFrames(stack, modules, found);

  SourceNamer namer(snapshot, [&](const Frame& frame) {
    return found.contains(frame.build_id)
               ? modules.Load({frame.module, frame.build_id, frame.offset})
               : std::nullopt;
  });
  for (const ResourceId id : snapshot.resources.ids()) {
    const std::optional<ModulePlace>& global = snapshot.resources[id].global;
    if (const auto place = global ? modules.Load(*global) : std::nullopt)
      namer.NameGlobal(id, *place);
  }
  namer.NameFromSites();
  namer.Finish();
  return found;
}

}  // namespace waitgraph
