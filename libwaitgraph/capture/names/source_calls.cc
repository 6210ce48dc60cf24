#include "libwaitgraph/capture/names/source_calls.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <span>

namespace waitgraph {
namespace {

constexpr int kLinesOfOneCall = 3;  // On either side.
constexpr size_t kMaxSourceTokens = 2000;
constexpr size_t kNoToken = std::string_view::npos;

struct SourceToken {
  std::string_view text;
  int line = 0;
};
using SourceTokens = std::span<const SourceToken>;

bool IsWordLetter(char letter) {
  return letter == '_' || absl::ascii_isalnum(static_cast<unsigned char>(letter));
}
bool IsNumberToken(const SourceToken& token) {
  return absl::ascii_isdigit(static_cast<unsigned char>(token.text.front()));
}
bool IsNameToken(const SourceToken& token) {
  return IsWordLetter(token.text.front()) && !IsNumberToken(token);
}
bool IsAccessToken(const SourceToken& token) { return token.text == "." || token.text == "->"; }

// Of the token, comment or space with which `text` starts.
size_t LengthOfToken(std::string_view text) {
  if (IsWordLetter(text.front()))
    return static_cast<size_t>(std::ranges::find_if_not(text, IsWordLetter) - text.begin());
  if (text.starts_with("//")) return std::min(text.find('\n'), text.size());
  if (text.starts_with("/*")) return std::min(text.find("*/", 2), text.size() - 2) + 2;
  if (text.front() == '"') {
    size_t end = 1;
    while (end < text.size() && text[end] != '"' && text[end] != '\n')
      end += text[end] == '\\' ? 2U : 1U;
    return std::min(end + 1, text.size());
  }
  if (text.size() >= 3 && text[0] == '\'' && text[2] == '\'') return 3;
  return text.starts_with("->") || text.starts_with("::") ? 2 : 1;
}

std::vector<SourceToken> TokensAround(std::string_view source, int wanted) {
  std::vector<SourceToken> tokens;
  int line = 1;
  for (; line < wanted - kLinesOfOneCall && !source.empty(); ++line)
    source.remove_prefix(std::min(source.find('\n'), source.size() - 1) + 1);
  while (!source.empty() && line - kLinesOfOneCall <= wanted) {
    const std::string_view text = source.substr(0, LengthOfToken(source));
    const bool is_blank = absl::ascii_isspace(static_cast<unsigned char>(text.front())) ||
                          text.starts_with("//") || text.starts_with("/*");
    if (!is_blank) tokens.push_back({text, line});
    if (tokens.size() > kMaxSourceTokens) return {};
    line += static_cast<int>(std::ranges::count(text, '\n'));
    source.remove_prefix(text.size());
  }
  return tokens;
}

// The other bracket of the pair, in either direction.
size_t PartnerOf(SourceTokens tokens, size_t bracket) {
  constexpr std::string_view kPairs = "()[]{}<>";
  const size_t own = kPairs.find(tokens[bracket].text.front());
  int depth = 0;
  for (size_t i = bracket; i < tokens.size(); i = own % 2 == 0 ? i + 1 : i - 1) {
    if (tokens[i].text == kPairs.substr(own, 1)) ++depth;
    if (tokens[i].text == kPairs.substr(own ^ 1, 1)) --depth;
    if (depth == 0) return i;
  }
  return kNoToken;
}

// The members and elements that the tokens from `next` on select. False for anything else.
bool ParseSteps(SourceTokens tokens, size_t next, std::vector<SourceOperand::Step>& steps) {
  while (next < tokens.size()) {
    std::string_view member;
    if (IsAccessToken(tokens[next]) && next + 1 < tokens.size()) {
      member = tokens[next + 1].text;
      next += 2;
      if (next == tokens.size() || tokens[next].text != "(") {
        steps.push_back({.text = std::string(member)});
        continue;
      }
      if (member != "at" && member != "get") return false;
    } else if (tokens[next].text != "[") {
      return false;
    }
    const size_t close = PartnerOf(tokens, next);
    if (close == kNoToken || (member == "get" && close != next + 1)) return false;
    const bool is_number = close == next + 2 && IsNumberToken(tokens[next + 1]);
    if (member != "get")
      steps.push_back({std::string(is_number ? tokens[next + 1].text : ""), true});
    next = close + 1;
  }
  return true;
}

std::optional<SourceOperand> ParseOperand(SourceTokens tokens) {
  while (!tokens.empty() && (tokens.front().text == "&" || tokens.front().text == "*"))
    tokens = tokens.subspan(1);
  if (tokens.empty()) return std::nullopt;
  SourceOperand operand;
  size_t next = 1;
  if (tokens.front().text == "(") {
    const size_t close = PartnerOf(tokens, 0);
    const auto inner =
        close != kNoToken ? ParseOperand(tokens.subspan(1, close - 1)) : std::nullopt;
    if (!inner) return std::nullopt;
    operand = *inner;
    next = close + 1;
  } else if (IsNameToken(tokens.front())) {
    operand.root = tokens.front().text;
    for (; next + 1 < tokens.size() && tokens[next].text == "::"; next += 2)
      operand.root.append("::").append(tokens[next + 1].text);
  } else {
    return std::nullopt;
  }
  return ParseSteps(tokens, next, operand.steps) ? std::optional(operand) : std::nullopt;
}

// Where the expression before the . or -> at `access` begins.
size_t StartOfReceiver(SourceTokens tokens, size_t access) {
  size_t start = access;
  while (start > 0) {
    const SourceToken& before = tokens[start - 1];
    const bool needs_more = IsAccessToken(tokens[start]) || tokens[start].text == "::" ||
                            tokens[start].text == "[" || tokens[start].text == "(";
    if (needs_more && (before.text == ")" || before.text == "]")) {
      start = PartnerOf(tokens, start - 1);
      if (start == kNoToken) return access;
    } else if ((needs_more && IsNameToken(before)) || IsAccessToken(before) ||
               before.text == "::") {
      --start;
    } else {
      break;
    }
  }
  return start;
}

std::vector<std::optional<SourceOperand>> ParseArguments(SourceTokens tokens) {
  std::vector<std::optional<SourceOperand>> operands;
  while (!tokens.empty()) {
    size_t end = 0;
    for (; end < tokens.size() && tokens[end].text != ","; ++end) {
      const std::string_view text = tokens[end].text;
      if (text == "(" || text == "[" || text == "{")
        end = std::min(PartnerOf(tokens, end), tokens.size() - 1);
    }
    const bool is_literal =
        end == 1 && (IsNumberToken(tokens.front()) || tokens.front().text.starts_with('"'));
    if (!is_literal) operands.push_back(ParseOperand(tokens.first(end)));
    tokens = tokens.subspan(std::min(end + 1, tokens.size()));
  }
  return operands;
}

// Whether what follows a list in parentheses shows them to be a function's parameters.
bool StartsBody(SourceTokens rest) {
  constexpr std::string_view kStarts[] = {"{", ":", "const", "noexcept", "override"};
  return !rest.empty() && std::ranges::find(kStarts, rest.front().text) != std::end(kStarts);
}

}  // namespace

std::vector<SourceCall> CallsOnLine(std::string_view source, int line) {
  const std::vector<SourceToken> all = TokensAround(source, line);
  const SourceTokens tokens = all;
  std::vector<SourceCall> calls;
  for (size_t open = 1; open < tokens.size(); ++open) {
    if (tokens[open].text != "(" && tokens[open].text != "{") continue;
    const size_t name = (tokens[open - 1].text == ">" ? PartnerOf(tokens, open - 1) : open) - 1;
    if (name >= tokens.size() || !IsNameToken(tokens[name])) continue;
    const size_t close = PartnerOf(tokens, open);
    SourceCall call{.name = std::string(tokens[name].text),
                    .is_method = name > 0 && IsAccessToken(tokens[name - 1])};
    const size_t first = call.is_method ? StartOfReceiver(tokens, name - 1) : name;
    if (tokens[first].line > line || (close != kNoToken && tokens[close].line < line)) continue;
    if (call.is_method) {
      call.operands = {ParseOperand(tokens.subspan(first, name - 1 - first))};
    } else if (close == kNoToken) {
      call.operands = {std::nullopt};
    } else if (StartsBody(tokens.subspan(close + 1))) {
      continue;
    } else {
      call.operands = ParseArguments(tokens.subspan(open + 1, close - open - 1));
    }
    calls.push_back(std::move(call));
  }
  return calls;
}

}  // namespace waitgraph
