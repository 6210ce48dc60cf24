// The calls on one line of C, C++ or Rust, with those of their operands that are plain paths.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace waitgraph {

// Such as `&from->shards[i].mu`, without the operators that change no name: &, * and .get().
struct SourceOperand {
  struct Step {
    std::string text;  // A member's name, or an index if that is a number.
    bool is_index = false;

    bool operator==(const Step&) const = default;
  };

  std::string root;  // With any scopes.
  std::vector<Step> steps;

  bool operator==(const SourceOperand&) const = default;
};

// Also a variable that is declared with arguments.
struct SourceCall {
  std::string name;  // Without scopes or template arguments.
  bool is_method = false;
  // A method's receiver, or else the arguments but for literals. Null for any other expression.
  std::vector<std::optional<SourceOperand>> operands;
};

// Those that lie at least partly on `line`, which counts from 1.
std::vector<SourceCall> CallsOnLine(std::string_view source, int line);

}  // namespace waitgraph
