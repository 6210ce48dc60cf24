// Compares the names of types and functions, whatever their template arguments and release.
#pragma once

#include <string_view>
#include <vector>

#include "libwaitgraph/runtimes/guard_rows.h"

namespace waitgraph {

// "void a::b<c::d>::e(int) const" has the parts a, b and e.
std::vector<std::string_view> ScopeParts(std::string_view name);

// The last of them. Empty if there is none.
std::string_view UnscopedName(std::string_view name);

bool IsNamed(const std::vector<std::string_view>& parts, ScopedName name);

}  // namespace waitgraph
