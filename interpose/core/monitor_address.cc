#include "interpose/core/monitor_address.h"

#include <span>

namespace waitgraph::shim {
namespace {

bool TakeField(const char*& text, std::span<char> field) {
  for (char& letter : field) {
    if (*text == '\0') return false;
    letter = *text++;
  }
  return *text++ == ':';
}

// A `width` of 0 stands for any.
bool TakeNumber(const char*& text, uint64_t& number, char terminator, long width = 0) {
  const char* start = text;
  number = 0;
  while (*text >= '0' && *text <= '9') number = number * 10 + static_cast<uint64_t>(*text++ - '0');
  return (width == 0 || text - start == width) && *text++ == terminator;
}

// Returns the start.
char* WriteBackwards(char* end, uint64_t number) {
  for (int i = 0; i < protocol::kFilterFieldWidth; ++i, number /= 10) {
    *--end = static_cast<char>('0' + number % 10);
  }
  return end;
}

}  // namespace

std::optional<MonitorAddress> ParseMonitorAddress(const char* value) {
  MonitorAddress address{};
  const bool is_whole = value != nullptr && TakeField(value, address.socket_name) &&
                        TakeField(value, address.secret) && TakeNumber(value, address.uid, ':') &&
                        TakeNumber(value, address.first_pid, ':') &&
                        TakeNumber(value, address.board, ':') &&
                        TakeNumber(value, address.filter_count, ':', protocol::kFilterFieldWidth) &&
                        TakeNumber(value, address.forbidden, '\0', protocol::kFilterFieldWidth);
  return is_whole ? std::optional(address) : std::nullopt;
}

char* ValueIfNamed(char* entry, std::string_view name) {
  for (const char letter : name) {
    if (*entry++ != letter) return nullptr;
  }
  return *entry == '=' ? entry + 1 : nullptr;
}

std::optional<MonitorAddress> FindMonitorAddress(char* const* environment) {
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    const char* value = ValueIfNamed(*environment, protocol::kMonitorVariable);
    if (const auto address = ParseMonitorAddress(value)) return address;
  }
  return std::nullopt;
}

void SetFiltersInAddress(char* const* environment, uint64_t filter_count, CallSet forbidden) {
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    char* value = ValueIfNamed(*environment, protocol::kMonitorVariable);
    const auto address = ParseMonitorAddress(value);
    if (!address || address->filter_count >= filter_count) continue;
    char* end = value + std::string_view(value).size();
    WriteBackwards(WriteBackwards(end, forbidden) - 1, filter_count);
  }
}

}  // namespace waitgraph::shim
