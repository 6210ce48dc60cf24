#include "libwaitgraph/report/source_lines.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <filesystem>

#include "libwaitgraph/util/file.h"

namespace waitgraph {
namespace {

constexpr int32_t kContextLines = 2;
constexpr size_t kMaxFileSize = size_t{8} << 20;
constexpr size_t kMaxLineSize = 240;
constexpr std::string_view kExtensions[] = {".c",   ".cc",  ".cpp", ".cxx", ".c++", ".h",   ".hh",
                                            ".hpp", ".hxx", ".inc", ".inl", ".ipp", ".tcc", ".rs"};

std::vector<std::string> ReadSource(const std::string& file) {
  const bool is_source =
      std::ranges::find(kExtensions, std::filesystem::path(file).extension().native()) !=
      std::end(kExtensions);
  if (!is_source || !OpenRegularFile(file)) return {};
  return absl::StrSplit(
      absl::StrReplaceAll(ReadFile(file, kMaxFileSize).value_or(""), {{"\r", ""}, {"\t", "    "}}),
      '\n');
}

}  // namespace

std::map<int32_t, std::string> SourceLines::Around(const Frame& frame) {
  const auto [entry, is_new] = files_.try_emplace(frame.file);
  if (is_new) entry->second = ReadSource(frame.file);
  const auto count = static_cast<int32_t>(entry->second.size());
  std::map<int32_t, std::string> lines;
  if (frame.line < 1 || frame.line > count) return lines;
  for (int32_t line = std::max(frame.line - kContextLines, 1);
       line <= std::min(frame.line + kContextLines, count); ++line) {
    lines[line] = entry->second[static_cast<size_t>(line - 1)].substr(0, kMaxLineSize);
  }
  return lines;
}

}  // namespace waitgraph
