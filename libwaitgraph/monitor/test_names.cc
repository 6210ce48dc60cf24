#include "libwaitgraph/monitor/test_names.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "libwaitgraph/util/file.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

constexpr size_t kMaxRemembered = 4096;
constexpr size_t kMaxAncestors = 32;
constexpr size_t kMaxTestFiles = 10'000;
constexpr size_t kMaxTestFileSize = size_t{64} << 20;

// Takes one argument off the front, as CMake writes them: [=[bracketed]=], "quoted" or bare.
std::string TakeArgument(std::string_view& text) {
  std::string argument;
  if (const size_t opening = text.find_first_not_of('=', 1);
      text.starts_with('[') && opening < text.size() && text[opening] == '[') {
    const std::string closing = "]" + std::string(opening - 1, '=') + "]";
    const size_t end = std::min(text.find(closing), text.size());
    argument = text.substr(opening + 1, end - opening - 1);
    text.remove_prefix(std::min(end + closing.size(), text.size()));
    return argument;
  }
  const bool is_quoted = text.starts_with('"');
  size_t i = is_quoted ? 1 : 0;
  for (; i < text.size() && (is_quoted ? text[i] != '"' : text[i] != ' ' && text[i] != ')'); ++i) {
    if (text[i] == '\\' && i + 1 < text.size()) ++i;
    argument += text[i];
  }
  text.remove_prefix(std::min(i + (is_quoted ? 1 : 0), text.size()));
  return argument;
}

// The arguments, if the line calls `function`.
std::vector<std::string> ArgumentsOf(std::string_view function, std::string_view line) {
  std::vector<std::string> arguments;
  if (!line.starts_with(function) || !line.substr(function.size()).starts_with('('))
    return arguments;
  line.remove_prefix(function.size() + 1);
  while (!(line = Trimmed(line)).empty() && !line.starts_with(')'))
    arguments.push_back(TakeArgument(line));
  return arguments;
}

// Either may have a launcher or an interpreter in front, and name the program by another path.
bool IsSameCommand(std::span<const std::string> one, std::span<const std::string> other) {
  const size_t size = std::min(one.size(), other.size());
  return size > 0 && BaseName(one.last(size).front()) == BaseName(other.last(size).front()) &&
         std::ranges::equal(one.last(size - 1), other.last(size - 1));
}

}  // namespace

TestNames::Launch TestNames::LaunchOf(const WatchedProcess& process) {
  return {process.handle().pid(), process.ledger().ParentPid(),
          process.ledger().FolderAndCommand()};
}

void TestNames::Remember(const WatchedProcess& process) {
  past_.push_front(LaunchOf(process));
  if (past_.size() > kMaxRemembered) past_.pop_back();
}

std::vector<TestNames::Launch> TestNames::Ancestry(pid_t pid) const {
  std::vector<Launch> launches;
  for (size_t depth = 0; depth < kMaxAncestors; ++depth) {
    const size_t before = launches.size();
    if (const auto live = watched_.find(pid); live != watched_.end())
      launches.push_back(LaunchOf(live->second));
    std::ranges::copy_if(past_, std::back_inserter(launches),
                         [&](const Launch& each) { return each.pid == pid; });
    if (launches.size() == before) break;
    pid = launches.back().parent;
  }
  std::erase_if(launches,
                [](const Launch& launch) { return launch.folder_and_command.size() < 2; });
  return launches;
}

void TestNames::ReadTestFile(const std::string& path, std::vector<Test>& tests,
                             size_t& files_left) {
  if (files_left == 0 || !OpenRegularFile(path)) return;
  --files_left;
  const std::filesystem::path folder = std::filesystem::path(path).parent_path();
  const std::string text = ReadFile(path, kMaxTestFileSize).value_or("");
  for (const std::string_view line : Lines(text)) {
    if (const Command test = ArgumentsOf("add_test", Trimmed(line)); test.size() > 1) {
      tests.push_back({test.front(), {test.begin() + 1, test.end()}});
    }
    for (const std::string& file : ArgumentsOf("include", Trimmed(line)))
      ReadTestFile(folder / file, tests, files_left);
    for (const std::string& inner : ArgumentsOf("subdirs", Trimmed(line))) {
      ReadTestFile(folder / inner / "CTestTestfile.cmake", tests, files_left);
    }
  }
}

const std::vector<TestNames::Test>& TestNames::TestsIn(const std::string& folder) {
  const auto [entry, is_new] = tests_.try_emplace(folder);
  size_t files_left = kMaxTestFiles;
  if (is_new) ReadTestFile(folder + "/CTestTestfile.cmake", entry->second, files_left);
  return entry->second;
}

// Tests that differ only in their environment cannot be told apart.
std::string TestNames::TestRunning(const Launch& launch, const std::string& folder) {
  std::set<std::string> names;
  for (const Test& test : TestsIn(folder)) {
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
    const Command& words = launch.folder_and_command;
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
