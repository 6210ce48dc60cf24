// A finding's facts as words, which the renderers share.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "libwaitgraph/report/paragraphs.h"

namespace waitgraph {

bool SpansProcesses(const Snapshot& snapshot, std::span<const Fact> facts);
std::string DescribeSubject(const Snapshot& snapshot, const Paragraph& paragraph, bool with_process,
                            size_t limit = 4);

// What follows a paragraph's subject: "waits for mutex audit_mu".
std::string DescribeHead(const Snapshot& snapshot, const Paragraph& paragraph);

// A later fact of it: "held by "auditor" (4124), taken". Empty if it would add nothing.
std::string DescribeDetail(const Snapshot& snapshot, const Paragraph& paragraph, const Fact& fact);

// What threads behind the culprits do: "joining "teller" (4123) in main at bank.cc:32".
std::string DescribeBlocked(const Snapshot& snapshot, const Paragraph& paragraph);

// " in main at bank.cc:32", or nothing.
std::string DescribeSite(const Snapshot& snapshot, const Fact& fact);

// The label of its edge in a graph: "held by".
std::string_view VerbFor(const Fact& fact);

}  // namespace waitgraph
