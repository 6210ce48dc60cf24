// A step as words.
#pragma once

#include <string>

#include "libwaitgraph/report/paragraphs.h"

namespace waitgraph {

// What follows a paragraph's subject: "waits for mutex audit_mu".
std::string DescribeHead(const Snapshot& snapshot, const Paragraph& paragraph);

// A later step of it: "held by "auditor" (4124), taken". Empty if it would add nothing.
std::string DescribeDetail(const Snapshot& snapshot, const Paragraph& paragraph, const Step& step);

// What threads behind the culprits do: "joining "teller" (4123) in main at bank.cc:32".
std::string DescribeBlocked(const Snapshot& snapshot, const Paragraph& paragraph);

}  // namespace waitgraph
