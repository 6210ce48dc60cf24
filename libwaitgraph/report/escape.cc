#include "libwaitgraph/report/escape.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <array>
#include <bit>

namespace waitgraph {
namespace {

struct Character {
  char32_t code = 0;
  size_t size = 0;  // 0 if the bytes are not UTF-8.
};

Character DecodeFirst(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const auto size = static_cast<size_t>(std::countl_one(lead));
  if (size == 0) return {lead, 1};
  if (size == 1 || size > 4 || size > text.size()) return {};
  char32_t code = lead & (0x7fU >> size);
  for (const char next : text.substr(1, size - 1)) {
    const auto byte = static_cast<unsigned char>(next);
    if ((byte & 0xc0U) != 0x80) return {};
    code = code << 6 | (byte & 0x3fU);
  }
  constexpr std::array<char32_t, 5> kSmallestOfSize = {0, 0, 0x80, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
  if (code < kSmallestOfSize.at(size) || code > 0x10ffff || is_surrogate) return {};
  return {code, size};
}

bool IsPrintable(char32_t code) {
  const bool is_control = code < 0x20 || (code >= 0x7f && code < 0xa0);
  const bool steers_layout =
      (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  const bool is_barred_from_xml = code == 0xfffe || code == 0xffff;
  return !is_control && !steers_layout && !is_barred_from_xml;
}

std::string Escape(std::string_view text, bool (*is_allowed)(char32_t)) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const Character first = DecodeFirst(text);
    if (first.size != 0 && is_allowed(first.code)) {
      result += text.substr(0, first.size);
      text.remove_prefix(first.size);
    } else {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
      text.remove_prefix(1);
    }
  }
  return result;
}

}  // namespace

std::string ToValidUtf8(std::string_view text) {
  return Escape(text, [](char32_t) { return true; });
}

std::string ToPrintable(std::string_view text) { return Escape(text, IsPrintable); }

std::string PercentEncoded(std::string_view text, std::string_view plain) {
  std::string encoded;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool is_plain = absl::ascii_isalnum(byte) || plain.find(letter) != std::string_view::npos;
    encoded += is_plain ? std::string(1, letter) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

}  // namespace waitgraph
