// What a line of source says that it locks or waits for. The text gives only an expression; the
// debug information must know each name in it, and give it a type that suits.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "libwaitgraph/capture/names/member_path.h"
#include "libwaitgraph/capture/names/primitives.h"
#include "libwaitgraph/symbols/symbolizer.h"

namespace waitgraph {

struct SiteScope {
  const LiveFrame& frame;  // Its variables need no values.
  std::span<const GlobalVariable> globals;
  std::string_view source;  // The whole file.
  const Frame* callee;      // Null if the stack starts at the site.
};

struct SiteName {
  MemberPath path;
  std::optional<uint64_t> offset;  // Of the resource, in the object whose member it is.
};

bool HasLockingVerb(std::string_view function);

// Null unless everything of that sort on the line has the one name.
std::optional<SiteName> NameAtSite(const SiteScope& scope, Primitive wanted);

}  // namespace waitgraph
