// Why a program runs without the shim.
#pragma once

#include <string>

namespace waitgraph {

// One sentence, with what to try. `file` is the program's executable, and `name` what to call it.
std::string ExplainMissingShim(const std::string& file, const std::string& name);

}  // namespace waitgraph
