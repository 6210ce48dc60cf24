#include "libwaitgraph/util/text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

namespace waitgraph {
namespace {

absl::string_view ToAbsl(std::string_view text) { return {text.data(), text.size()}; }

}  // namespace

std::vector<std::string_view> Split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  for (const absl::string_view part :
       absl::StrSplit(ToAbsl(text), absl::ByAnyChar(ToAbsl(separators)), absl::SkipEmpty())) {
    parts.emplace_back(part.data(), part.size());
  }
  return parts;
}

std::string_view Trimmed(std::string_view text) {
  const absl::string_view trimmed = absl::StripAsciiWhitespace(ToAbsl(text));
  return {trimmed.data(), trimmed.size()};
}

std::string WithoutArguments(std::string_view name) {
  std::string bare;
  int depth = 0;
  for (const char letter : name) {
    if (letter == '(' && depth == 0) break;
    if (letter == '<') ++depth;
    if (depth == 0) bare += letter;
    if (letter == '>' && depth > 0) --depth;
  }
  return bare;
}

}  // namespace waitgraph
