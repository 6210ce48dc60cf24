// The words for named locks and their timeouts, within and across services.
#pragma once

#include "libwaitgraph/report/rules/rule_words.h"

namespace waitgraph {

inline constexpr RuleWords kServiceWords[] = {
    {Rule::kOrderWithinClass,
     "lock order that can deadlock: named locks of class {classes}, in {place}",
     "take the locks of one class in the order of their names."},
    {Rule::kOrderBetweenClasses,
     "lock order that can deadlock: named locks of classes {classes}, in {place}",
     "agree on one order of these classes for every service, counting the locks that a callee "
     "takes."},
    {Rule::kPastLease, "lease: {locks} was {text} {actual} into its lease of {limit}, in {place}",
     "renew the lease while the work goes on, or lengthen it; and have what it guards check a "
     "fencing token."},
    {Rule::kCallOutlastsLease,
     "lease: {locks}, with a lease of {limit}, is held over a call with a deadline of {actual}, in "
     "{place}",
     "give the call a deadline that ends well inside the lease."},
    {Rule::kPastDeadline,
     "lease: a callee held {locks} until {actual} into a request whose caller gives up after "
     "{limit}, in {place}",
     "pass the deadline on, and have the callee give up its work and its locks when that is "
     "reached."},
};

}  // namespace waitgraph
