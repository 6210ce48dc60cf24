#include "libwaitgraph/capture/names/source_names.h"

#include <algorithm>
#include <tuple>

#include "libwaitgraph/model/sites.h"

namespace waitgraph {
namespace {

constexpr size_t kMaxSitesOfResource = 8;
constexpr size_t kFramesWithGlobals = 4;

// What the source would pass to lock or wait for it. Nothing passes a static's guard, or the GIL.
Primitive OperandFor(ResourceKind kind) {
  switch (kind) {
    case ResourceKind::kCondvar:
      return Primitive::kCondition;
    case ResourceKind::kSemaphore:
      return Primitive::kSemaphore;
    case ResourceKind::kGil:
    case ResourceKind::kLoaderLock:
    case ResourceKind::kStreamLock:
    case ResourceKind::kDispatchQueue:
      return Primitive::kNone;
    default:
      return IsLock(kind) && IsInMemory(kind) && !RunsOnce(kind) ? Primitive::kLock
                                                                 : Primitive::kNone;
  }
}

std::map<ResourceId, std::set<StackId>> SitesByResource(const Snapshot& snapshot) {
  std::map<ResourceId, std::set<StackId>> sites;
  const auto add = [&](ResourceId resource, std::optional<StackId> stack) {
    if (stack && sites[resource].size() < kMaxSitesOfResource) sites[resource].insert(*stack);
  };
  for (const ResourceId id : snapshot.resources.ids()) {
    for (const Hold& hold : snapshot.resources[id].holds) {
      if (hold.mode == HoldMode::kExclusive || hold.mode == HoldMode::kShared) add(id, hold.stack);
    }
  }
  for (const Actor& actor : snapshot.actors.rows) {
    if (!actor.stack || snapshot.stacks[*actor.stack].is_read_later) continue;
    // A signal handler may wait inside another wait, and the stack starts in only one of them.
    for (const Wait& wait : actor.waits) {
      const auto is_alike = [&](const Wait& other) {
        return OperandFor(snapshot.resources[other.resource].kind) ==
               OperandFor(snapshot.resources[wait.resource].kind);
      };
      if (std::ranges::count_if(actor.waits, is_alike) == 1) add(wait.resource, actor.stack);
    }
  }
  for (const OrderCycle& cycle : snapshot.order_cycles) {
    for (const OrderEdge& edge : cycle.edges) {
      add(edge.lock, edge.stack);
      if (edge.held) add(edge.held->lock, edge.held->stack);
    }
  }
  for (const Incident& incident : snapshot.incidents) {
    for (const HeldLock& held : incident.held) {
      add(held.lock, held.stack);
      add(held.lock, held.other_stack);
    }
  }
  return sites;
}

std::string_view WithoutIndex(std::string_view name) { return name.substr(0, name.find('[')); }

bool Agree(const SourceName& one, const SourceName& other) {
  return WithoutIndex(one.member) == WithoutIndex(other.member) &&
         (!one.member.empty() || WithoutIndex(one.variable) == WithoutIndex(other.variable));
}

}  // namespace

SourceNamer::SourceNamer(Snapshot& snapshot, Locate locate)
    : snapshot_(snapshot), locate_(std::move(locate)), sites_(SitesByResource(snapshot)) {}

void SourceNamer::NameGlobal(ResourceId id, const LoadedPlace& place) {
  Resource& resource = snapshot_.resources[id];
  Symbolizer& symbolizer = *place.symbolizer;
  const std::string name = symbolizer.VariableAt(place.address);
  if (name.empty()) return;
  resource.name = name;
  GlobalsNear(id);  // Where its type is likeliest to be.
  const Address start = symbolizer.FunctionAround(place.address).first;
  const Type* type = symbolizer.TypeOfGlobal(start);
  if (type == nullptr) return;
  resource.global.reset();
  const std::string variable = symbolizer.VariableAt(start);
  // A saved report's addresses are not those of the symbolizer.
  const auto path = PathInside(MemberPath(variable, ""), *type,
                               resource.address - (Raw(place.address) - Raw(start)),
                               resource.address, resource.kind);
  if (!path) return;
  SourceName source_name = path->NameOf(resource.address);
  if (source_name.member.empty() && source_name.variable == name) return;
  resource.source_name = std::move(source_name);
  paths_.emplace(id, *path);
}

void SourceNamer::Offer(ResourceId id, const MemberPath& path) {
  Resource& resource = snapshot_.resources[id];
  if (!resource.name.empty() && path.tie() > MemberPath::Tie::kOwns) return;
  resource.source_name = path.NameOf(resource.address);
  paths_.emplace(id, path);
}

void SourceNamer::NameFromSites() {
  for (const auto& [id, stacks] : sites_) {
    Resource& resource = snapshot_.resources[id];
    const auto known = paths_.find(id);
    const bool was_found = known != paths_.end();
    if (HasFinalName(resource) || (was_found ? known->second.is_direct() : !!resource.source_name))
      continue;
    const std::optional<SiteName> site = AgreedName(id);
    if (!site || (!resource.name.empty() && site->path.tie() > MemberPath::Tie::kContains))
      continue;
    SourceName name = site->path.NameOf(resource.address);
    if (resource.source_name && was_found) {
      // Only one class contains it. If the two differ on which, a pointer was stale.
      const bool contradicts = site->path.tie() == MemberPath::Tie::kContains &&
                               !name.member.empty() && !Agree(name, *resource.source_name);
      if (!contradicts && known->second.tie() <= site->path.tie()) continue;
      if (Agree(name, *resource.source_name)) continue;
      paths_.erase(known);
    }
    // A site is passed many objects, so it cannot say which variable holds this one.
    if (!name.member.empty()) {
      name = site->offset ? SourceName{.member = name.member,
                                       .type = name.type,
                                       .address = resource.address - *site->offset}
                          : SourceName{.member = name.member, .address = resource.address};
    }
    if (resource.address == Address{}) name.address.reset();
    resource.source_name = std::move(name);
  }
}

void SourceNamer::Finish() {
  using Key = std::tuple<ProcessId, std::string, std::string>;
  std::map<Key, std::set<Address>> addresses;
  const auto key_of = [](const Resource& resource, const SourceName& name) {
    return Key(resource.process, name.variable, name.function);
  };
  for (const Resource& resource : snapshot_.resources.rows) {
    if (const std::optional<SourceName>& name = resource.source_name; name && name->address)
      addresses[key_of(resource, *name)].insert(*name->address);
  }
  for (const auto& [id, path] : paths_) {
    Resource& resource = snapshot_.resources[id];
    std::optional<SourceName>& name = resource.source_name;
    if (name && !name->variable.empty() && addresses[key_of(resource, *name)].size() == 1)
      name->address.reset();
  }
}

std::vector<std::span<const GlobalVariable>> SourceNamer::GlobalsNear(ResourceId id) {
  std::vector<std::span<const GlobalVariable>> all;
  const auto sites = sites_.find(id);
  if (sites == sites_.end()) return all;
  std::set<std::string_view> files;
  for (const StackId stack : sites->second) {
    size_t count = 0;
    for (const Frame& frame : snapshot_.stacks[stack].frames) {
      if (frame.is_library || frame.file.empty() || ++count > kFramesWithGlobals ||
          !files.insert(frame.file).second) {
        continue;
      }
      if (const std::optional<LoadedPlace> place = locate_(frame))
        all.push_back(place->symbolizer->GlobalsBeside(place->address));
    }
  }
  return all;
}

// The innermost of the user's frames may be in a wrapper, to which its caller has passed the lock.
const std::optional<SiteName>& SourceNamer::NameInStack(StackId id, Primitive wanted) {
  const auto [entry, is_new] = site_names_.try_emplace({id, wanted});
  std::optional<SiteName>& best = entry->second;
  const Stack& stack = snapshot_.stacks[id];
  const size_t site = SiteIndex(stack);
  for (size_t i = 0; is_new && i < stack.frames.size(); ++i) {
    if (stack.frames[i].is_library) continue;
    std::optional<SiteName> name = NameInFrame(stack, i, wanted);
    const bool is_in_wrapper = name ? name->path.tie() == MemberPath::Tie::kInWrapper
                                    : i < site || HasLockingVerb(stack.frames[i].function);
    if (name && (!best || !is_in_wrapper)) best = std::move(name);
    if (!is_in_wrapper) break;
  }
  return best;
}

std::optional<SiteName> SourceNamer::NameInFrame(const Stack& stack, size_t index,
                                                 Primitive wanted) {
  const Frame& frame = stack.frames[index];
  const std::optional<LoadedPlace> place = frame.line > 0 ? locate_(frame) : std::nullopt;
  if (!place) return std::nullopt;
  const auto [source, is_new] = sources_.try_emplace({frame.module, frame.file});
  if (is_new) source->second = place->symbolizer->ReadSource(frame.file, place->address);
  if (source->second.empty()) return std::nullopt;

  const CopiedMemory nothing(Address{}, {});
  const LiveStack scopes = place->symbolizer->ReadFrames({.pc = place->address}, nothing, 1);
  const auto scope = std::ranges::find_if(scopes.frames, [&](const LiveFrame& it) {
    return it.frame->function == frame.function && it.frame->line == frame.line;
  });
  if (scope == scopes.frames.end()) return std::nullopt;
  return NameAtSite({.frame = *scope,
                     .globals = place->symbolizer->GlobalsBeside(place->address),
                     .source = source->second,
                     .callee = index > 0 ? &stack.frames[index - 1] : nullptr},
                    wanted);
}

std::optional<SiteName> SourceNamer::AgreedName(ResourceId id) {
  const Primitive wanted = OperandFor(snapshot_.resources[id].kind);
  if (wanted == Primitive::kNone) return std::nullopt;
  std::vector<SiteName> names;
  for (const StackId stack : sites_[id]) {
    if (const std::optional<SiteName>& name = NameInStack(stack, wanted)) names.push_back(*name);
  }
  const auto best =
      std::ranges::min_element(names, {}, [](const SiteName& it) { return it.path.tie(); });
  const bool is_agreed = std::ranges::all_of(names, [&](const SiteName& it) {
    return it.path.tie() != best->path.tie() || Agree(it.path.NameOf({}), best->path.NameOf({}));
  });
  return !names.empty() && is_agreed ? std::optional(*best) : std::nullopt;
}

}  // namespace waitgraph
