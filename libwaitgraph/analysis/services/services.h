#pragma once

#include "libwaitgraph/analysis/merge_saved.h"
#include "libwaitgraph/analysis/services/excerpts.h"
#include "libwaitgraph/analysis/services/exchanges.h"
#include "libwaitgraph/analysis/services/linking.h"
