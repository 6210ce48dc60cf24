// What the renderers share: facts grouped into paragraphs, and the words for them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "libwaitgraph/model/report.h"

namespace waitgraph {

struct Paragraph {
  std::vector<ActorId> actors;  // All do the same thing at the same place.
  std::span<const Fact> facts;  // The first actor's. The front one opens the paragraph.
  size_t resource_count = 1;    // How many different ones they wait for.
};

std::vector<Paragraph> GroupParagraphs(const Snapshot& snapshot, std::span<const Fact> facts);

// "teller" (4123), or: 3 threads "viewer" (4125, 4126 and 4127)
std::string DescribeGroup(const Snapshot& snapshot, std::span<const ActorId> actors,
                          size_t limit = 4);

// What an actor that waits for no resource is doing: "running", "sleeping in epoll_wait".
std::string DescribeActivity(const Actor& actor);

// A long name without its template arguments, or even its parameters.
std::string ShortFunctionName(const Frame& frame);

// bank.cc:18, or the module and offset.
std::string DescribeLocation(const Frame& frame);

}  // namespace waitgraph
