// Which threads to hold up, where and until when, so that a rare schedule comes about.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "interpose/abi/points.h"
#include "libwaitgraph/model/named_enum.h"
#include "libwaitgraph/model/stack.h"

namespace waitgraph {

inline constexpr auto kPointKindRows = [] {
  using Value = PointKind;
  return std::array{WAITGRAPH_POINT_KINDS(WAITGRAPH_NAMED_ROW)};
}();
constexpr std::span<const EnumRow<PointKind>> NamesOf(PointKind /*tag*/) { return kPointKindRows; }

// NOLINTBEGIN(modernize-use-nullptr)

// A source line or, without line information, an instruction of one build.
struct CodePlace {
  std::string file;  // Of the source or the module, without its folder.
  int32_t line = 0;
  Address offset{};
  std::string build_id;  // How it starts.

  auto operator<=>(const CodePlace&) const = default;
};

CodePlace PlaceOfFrame(const Frame& frame);

// Every call of that kind whose stack has all of the places.
struct HoldPoint {
  PointKind kind = PointKind::kLock;
  uint8_t held = 0;               // How many locks the thread has.
  std::vector<CodePlace> places;  // The site, and perhaps its caller.

  auto operator<=>(const HoldPoint&) const = default;
};

// NOLINTEND(modernize-use-nullptr)

// It also ends when nothing else can move, or when a deadline of the program's comes near.
struct RecipeHold {
  HoldPoint at;
  uint32_t lineage = 0;   // Of the one thread that it is for, or 0. See stage::Thread.
  uint32_t from = 1;      // Which of a thread's passes is the first to be held.
  bool repeats = false;   // Until it has lasted for its limit in all.
  uint32_t partners = 0;  // A bit for each other hold. It ends once those have all been reached.
  std::optional<HoldPoint> awaited;  // It does not end by its limit before another thread is past.
  uint32_t limit_ms = 0;

  bool operator==(const RecipeHold&) const = default;
};

// Whose timed waits are meant to time out. Those of other threads are deadlines.
enum class Tickers : uint8_t { kNone, kWorkers, kAll };

// At most one is set.
struct TestCase {
  std::string gtest;
  std::string ctest;

  const std::string& name() const { return gtest.empty() ? ctest : gtest; }
  auto operator<=>(const TestCase&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct Recipe {
  std::vector<RecipeHold> holds;  // When nothing can move, the first that is taken ends.
  TestCase test;                  // The only one to run.
  Tickers tickers = Tickers::kNone;
  uint32_t timeout_s = 0;  // For a hang that only a timeout shows.

  bool operator==(const Recipe&) const = default;
};

}  // namespace waitgraph
