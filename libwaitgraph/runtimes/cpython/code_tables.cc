#include "libwaitgraph/runtimes/cpython/code_tables.h"

#include <limits>
#include <optional>

namespace waitgraph::cpython {
namespace {

constexpr uint8_t kStartsEntry = 128;
constexpr uint8_t kContinues = 64;
constexpr uint8_t kDigit = 63;
constexpr int kDigitBits = 6;

// Past the end it gives 0, which ends any number.
uint8_t TakeByte(std::string_view& table) {
  if (table.empty()) return 0;
  const auto byte = static_cast<uint8_t>(table.front());
  table.remove_prefix(1);
  return byte;
}

// The lowest digit comes first, and the lowest bit is the sign.
int64_t TakeLineChange(std::string_view& table) {
  uint64_t value = 0;
  uint8_t byte = kContinues;
  for (int shift = 0; shift < 32 && (byte & kContinues) != 0; shift += kDigitBits) {
    byte = TakeByte(table);
    value |= static_cast<uint64_t>(byte & kDigit) << shift;
  }
  const auto size = static_cast<int64_t>(value >> 1);
  return (value & 1) != 0 ? -size : size;
}

// Here the highest digit comes first.
uint64_t TakeHandlerField(std::string_view& table) {
  uint64_t value = 0;
  for (uint8_t byte = kContinues; (byte & kContinues) != 0;) {
    byte = TakeByte(table);
    value = value << kDigitBits | (byte & kDigit);
  }
  return value;
}

std::optional<Handler> HandlerAt(std::string_view table, uint64_t position) {
  while (!table.empty()) {
    const uint64_t start = TakeHandlerField(table);
    const uint64_t size = TakeHandlerField(table);
    const uint64_t target = TakeHandlerField(table);
    const uint64_t depth = TakeHandlerField(table);
    if (position >= start && position - start < size)
      return Handler{target, depth >> 1, (depth & 1) != 0};
  }
  return std::nullopt;
}

}  // namespace

int32_t LineAt(std::string_view line_table, int32_t first_line, uint64_t position) {
  enum Form { kSameLine = 10, kNoColumns = 13, kNoLocation = 15 };
  int64_t line = first_line;
  for (uint64_t end = 0; !line_table.empty();) {
    const uint8_t head = TakeByte(line_table);
    if ((head & kStartsEntry) == 0) continue;  // Columns.
    const int form = head >> 3 & 15;
    if (form >= kSameLine && form < kNoColumns) line += form - kSameLine;
    if (form >= kNoColumns && form < kNoLocation) line += TakeLineChange(line_table);
    end += (head & 7U) + 1;
    if (position >= end) continue;
    const bool is_known =
        form != kNoLocation && line > 0 && line <= std::numeric_limits<int32_t>::max();
    return is_known ? static_cast<int32_t>(line) : 0;
  }
  return 0;
}

std::vector<Handler> HandlersAround(std::string_view exception_table, uint64_t position) {
  constexpr size_t kMaxHandlers = 128;  // The compiler allows far fewer nested blocks.
  std::vector<Handler> handlers;
  while (const std::optional<Handler> handler = HandlerAt(exception_table, position)) {
    if (handlers.size() == kMaxHandlers) return {};
    handlers.push_back(*handler);
    position = handler->target;
  }
  return handlers;
}

}  // namespace waitgraph::cpython
