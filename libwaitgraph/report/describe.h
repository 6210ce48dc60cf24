// How the model's things are called in a sentence. The results hold users' text as it is, so a
// renderer escapes them.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "libwaitgraph/model/snapshot.h"

namespace waitgraph {

std::string_view NounFor(const Resource& resource);

// bank (pid 4121)
std::string DescribeProcess(const Process& process);
std::string DescribeProcess(const Snapshot& snapshot, ProcessId id);

// "teller" (4123)
std::string DescribeActor(const Snapshot& snapshot, ActorId id);

// mutex audit_mu
std::string DescribeResource(const Snapshot& snapshot, ResourceId id);

// "2 threads and 1 task"
std::string CountActors(const Snapshot& snapshot, std::span<const ActorId> actors);

// The processes of `actors`: "bank (pid 4121) and ledger (pid 4130)".
std::string DescribeProcessesOf(const Snapshot& snapshot, std::span<const ActorId> actors);

// "a, b and c", or "a, b and 3 more" past `limit`.
std::string JoinWords(std::span<const std::string> words, size_t limit = 4);

// Broken at spaces.
std::vector<std::string> Wrapped(std::string_view text, size_t first_width, size_t later_width);

// "1 thread", "2 threads".
std::string Counted(uint64_t count, std::string_view noun);

// "250 ms", "4.2 s".
std::string DescribeDuration(uint64_t ms);

}  // namespace waitgraph
