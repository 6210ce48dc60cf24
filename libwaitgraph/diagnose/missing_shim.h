// Why a program runs without the shim.
#pragma once

#include <string>

#include "libwaitgraph/model/blind_spot.h"

namespace waitgraph {

// `file` is the program's executable, and `name` what to call it.
BlindSpot ExplainMissingShim(const std::string& file, const std::string& name);

}  // namespace waitgraph
