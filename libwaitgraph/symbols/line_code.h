// From a source line to its code: the reverse of SourceIndex.
#pragma once

#include <elfutils/libdw.h>

#include <map>
#include <string_view>
#include <vector>

#include "libwaitgraph/model/address_space.h"

namespace waitgraph {

// For each line of the files with this name, its own code and that of the calls inlined there.
using CodeByLine = std::map<int32_t, std::vector<CodeRange>>;
CodeByLine ReadCodeOfFile(Dwarf* dwarf, std::string_view file);

}  // namespace waitgraph
