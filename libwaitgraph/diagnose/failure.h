// Whether a report fails the command that made it.
#pragma once

#include <cstdint>

#include "libwaitgraph/diagnose/options.h"
#include "libwaitgraph/model/report.h"

namespace waitgraph {

// The exit status, or 0. It says why on stderr if the printed report does not.
uint8_t FailureStatusOf(const Report& report, const DiagnoseOptions& options);

}  // namespace waitgraph
