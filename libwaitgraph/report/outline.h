// Paragraphs arranged for a reader: a repeated step is said once, and idle threads stand apart.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "libwaitgraph/report/paragraphs.h"

namespace waitgraph {

// From this many on, like steps are said once even where there is room for all.
inline constexpr size_t kManyRepeats = 6;

// The items are alike but for their threads and resources. The first is told in full.
template <typename Item>
using Repeats = std::vector<Item>;

// Those that come fewer than `least` times stay apart, and in their order.
std::vector<Repeats<Paragraph>> GatherRepeats(const Snapshot& snapshot,
                                              std::span<const Paragraph> paragraphs, size_t least);
std::vector<Repeats<Fact>> GatherDetails(const Snapshot& snapshot, const Paragraph& paragraph,
                                         size_t least);

// What stands for all but the first.
std::string DescribeRepeats(const Snapshot& snapshot, const Repeats<Paragraph>& step);
std::string DescribeRepeats(const Snapshot& snapshot, const Repeats<Fact>& detail);

// It holds nothing, and waits for no lock and for nothing that has a holder.
bool StandsAlone(const Snapshot& snapshot, const Paragraph& paragraph);

struct Crowd {
  std::vector<Paragraph> involved;
  std::vector<Paragraph> idle;  // They stand alone, and nobody waits for them.
};

// Where the first paragraph is the likeliest cause, it is never idle.
Crowd SetIdleApart(const Snapshot& snapshot, std::span<const Fact> facts, bool is_first_the_cause);

inline constexpr std::string_view kIdleHeading = "Holding nothing, and awaited by nobody:";

// The waits of those who are stuck behind the culprits, each with its holders among either.
std::vector<Fact> BlockedWithHolders(const Snapshot& snapshot, const Finding& finding);

}  // namespace waitgraph
