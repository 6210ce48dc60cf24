// Says which debug information a report lacks, and adds it to a saved one that has since got it.
#pragma once

#include "libwaitgraph/capture/capture.h"
#include "libwaitgraph/model/report.h"
#include "libwaitgraph/process/core_file.h"

namespace waitgraph {

// Notes the modules in which the report would have pointed at a source line.
void NoteMissingDebugInfo(Report& report);

// Findings keep their levels and fingerprints, by which baselines know them.
void AddMissingNames(Report& saved, const CoreOptions& files, const ResolveOptions& options);

}  // namespace waitgraph
