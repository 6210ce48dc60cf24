#include "libwaitgraph/diagnose/test_names.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

constexpr size_t kMaxRemembered = 4096;
constexpr size_t kMaxAncestors = 32;

// Either may have a launcher or an interpreter in front, and name the program by another path.
bool IsSameCommand(std::span<const std::string> one, std::span<const std::string> other) {
  const size_t size = std::min(one.size(), other.size());
  return size > 0 && BaseName(one.last(size).front()) == BaseName(other.last(size).front()) &&
         std::ranges::equal(one.last(size - 1), other.last(size - 1));
}

}  // namespace

void TestNames::Remember(Launch launch) {
  past_.push_front(std::move(launch));
  if (past_.size() > kMaxRemembered) past_.pop_back();
}

std::vector<Launch> TestNames::Ancestry(pid_t pid) const {
  std::vector<Launch> launches;
  for (size_t depth = 0; depth < kMaxAncestors; ++depth) {
    const size_t before = launches.size();
    if (std::optional<Launch> live = launch_of_live_(pid)) launches.push_back(*std::move(live));
    std::ranges::copy_if(past_, std::back_inserter(launches),
                         [&](const Launch& each) { return each.pid == pid; });
    if (launches.size() == before) break;
    pid = launches.back().parent;
  }
  std::erase_if(launches,
                [](const Launch& launch) { return launch.folder_and_command.size() < 2; });
  return launches;
}

const std::vector<CTestTest>& TestNames::TestsIn(const std::string& folder) {
  const auto [entry, is_new] = tests_.try_emplace(folder);
  if (is_new) entry->second = ReadCTestFiles(folder);
  return entry->second;
}

// Tests that differ only in their environment cannot be told apart.
std::string TestNames::TestRunning(const Launch& launch, const std::string& folder) {
  std::set<std::string> names;
  for (const CTestTest& test : TestsIn(folder)) {
    if (IsSameCommand(test.command, std::span(launch.folder_and_command).subspan(1)))
      names.insert(test.name);
  }
  return names.size() == 1 ? *names.begin() : "";
}

std::string TestNames::Of(pid_t pid) {
  const std::vector<Launch> launches = Ancestry(pid);
  std::vector<std::string> folders;
  std::string filter;
  for (const Launch& launch : launches) {
    const std::vector<std::string>& words = launch.folder_and_command;
    folders.push_back(words.front());
    for (size_t i = 1; i < words.size(); ++i) {
      constexpr std::string_view kFilter = "--gtest_filter=";
      if (words[i - 1] == "--test-dir")
        folders.push_back(std::filesystem::path(words.front()) / words[i]);
      if (words[i].starts_with(kFilter) && filter.empty()) filter = words[i].substr(kFilter.size());
    }
  }
  for (const Launch& launch : launches) {
    for (const std::string& folder : folders) {
      if (std::string name = TestRunning(launch, folder); !name.empty()) return name;
    }
  }
  return filter.find_first_of("*?:-") == std::string::npos ? filter : "";
}

}  // namespace waitgraph
