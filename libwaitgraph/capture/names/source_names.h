// Gives a snapshot's resources the names that they have in the source code.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "libwaitgraph/capture/names/site_names.h"
#include "libwaitgraph/model/snapshot.h"

namespace waitgraph {

struct LoadedPlace {
  Symbolizer* symbolizer = nullptr;
  Address address{};
};

// A label, or a global's own name. "*pointer" says only that some global points there.
inline bool HasFinalName(const Resource& resource) {
  return !resource.name.empty() && !resource.name.starts_with('*');
}

// Call the methods in the order in which they are declared.
class SourceNamer {
 public:
  using Locate = std::function<std::optional<LoadedPlace>(const Frame&)>;

  // The snapshot's stacks must have been resolved.
  SourceNamer(Snapshot& snapshot, Locate locate);

  // For a resource that lies inside a module. It also gives it its symbol's name.
  void NameGlobal(ResourceId id, const LoadedPlace& place);

  // Takes a path that was found in memory, unless the resource has a better name.
  void Offer(ResourceId id, const MemberPath& path);

  void NameFromSites();

  // Leaves an address only where the name does not tell resources apart.
  void Finish();

  // The globals that the code of the resource's sites can see, by translation unit.
  std::vector<std::span<const GlobalVariable>> GlobalsNear(ResourceId id);

 private:
  const std::optional<SiteName>& NameInStack(StackId id, Primitive wanted);
  std::optional<SiteName> NameInFrame(const Stack& stack, size_t index, Primitive wanted);
  std::optional<SiteName> AgreedName(ResourceId id);

  Snapshot& snapshot_;
  Locate locate_;
  std::map<ResourceId, std::set<StackId>> sites_;  // Where each was taken or awaited.
  std::map<ResourceId, MemberPath> paths_;         // Those that were found by their addresses.
  std::map<std::pair<StackId, Primitive>, std::optional<SiteName>> site_names_;
  std::map<std::pair<std::string, std::string>, std::string> sources_;  // By module and path.
};

}  // namespace waitgraph
