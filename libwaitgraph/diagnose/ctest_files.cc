#include "libwaitgraph/diagnose/ctest_files.h"

#include <algorithm>
#include <filesystem>

#include "libwaitgraph/util/file.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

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

void ReadTestFile(const std::string& path, std::vector<CTestTest>& tests, size_t& files_left) {
  if (files_left == 0 || !OpenRegularFile(path)) return;
  --files_left;
  const std::filesystem::path folder = std::filesystem::path(path).parent_path();
  const std::string text = ReadFile(path, kMaxTestFileSize).value_or("");
  for (const std::string_view line : Lines(text)) {
    if (const auto test = ArgumentsOf("add_test", Trimmed(line)); test.size() > 1) {
      tests.push_back({test.front(), {test.begin() + 1, test.end()}});
    }
    for (const std::string& file : ArgumentsOf("include", Trimmed(line)))
      ReadTestFile(folder / file, tests, files_left);
    for (const std::string& inner : ArgumentsOf("subdirs", Trimmed(line))) {
      ReadTestFile(folder / inner / "CTestTestfile.cmake", tests, files_left);
    }
  }
}

}  // namespace

std::vector<CTestTest> ReadCTestFiles(const std::string& folder) {
  std::vector<CTestTest> tests;
  size_t files_left = kMaxTestFiles;
  ReadTestFile(folder + "/CTestTestfile.cmake", tests, files_left);
  return tests;
}

}  // namespace waitgraph
