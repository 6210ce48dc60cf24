// Findings and their steps as words, which the renderers share.
#pragma once

#include <string>

#include "libwaitgraph/report/paragraphs.h"

namespace waitgraph {

// The summary, with its severity, its count and whether a baseline has it.
std::string Headline(const Finding& finding);

// Its own remarks, and whom to abort.
std::vector<std::string> Remarks(const Snapshot& snapshot, const Finding& finding);

// "1 error and 2 warnings", or "no findings".
std::string Verdict(const Report& report);

// What was suppressed, and the rules that matched nothing, a line each.
std::vector<std::string> DescribeSuppressions(const Report& report);

// Why a stack, of which `shown` frames are shown, may mislead. Empty if it does not.
std::string_view CaveatOf(const Stack& stack, size_t shown);

bool SpansProcesses(const Snapshot& snapshot, std::span<const Fact> facts);
std::string DescribeSubject(const Snapshot& snapshot, const Paragraph& paragraph,
                            bool with_process);

// What follows a paragraph's subject: "waits for mutex audit_mu".
std::string DescribeHead(const Snapshot& snapshot, const Paragraph& paragraph);

// A later step of it: "held by "auditor" (4124), taken". Empty if it would add nothing.
std::string DescribeDetail(const Snapshot& snapshot, const Paragraph& paragraph, const Fact& step);

// What threads behind the culprits do: "joining "teller" (4123) in main at bank.cc:32".
std::string DescribeBlocked(const Snapshot& snapshot, const Paragraph& paragraph);

}  // namespace waitgraph
