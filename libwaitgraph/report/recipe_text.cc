#include "libwaitgraph/report/recipe_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/crc.hpp>

#include "interpose/abi/stage.h"
#include "libwaitgraph/report/escape.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

constexpr std::string_view kRecipeVersion = "wg1";
constexpr int kLineageBase = 36;
constexpr uint32_t kLongestHoldMs = 600'000;
constexpr size_t kMaxPlacesOfPoint = 2;
static_assert(stage::kMaxHolds * 2 * kMaxPlacesOfPoint <= stage::kMaxPlaces);

std::string ChecksumOfRecipe(std::string_view text) {
  boost::crc_ccitt_type crc;
  crc.process_bytes(text.data(), text.size());
  return fmt::format("{:04x}", crc.checksum());
}

std::string EncodedName(std::string_view name) { return PercentEncoded(name, "._-"); }

std::string FormatPoint(const HoldPoint& point) {
  std::string text(NameOf(point.kind));
  if (point.held > 0) text += fmt::format("/{}", point.held);
  for (const CodePlace& place : point.places) {
    text += fmt::format("@{}=", EncodedName(place.file));
    text += place.line > 0 ? std::to_string(place.line)
                           : fmt::format("{:#x}.{}", Raw(place.offset), place.build_id);
  }
  return text;
}

std::string FormatHold(const RecipeHold& hold) {
  std::string text = FormatPoint(hold.at);
  if (hold.lineage != 0) {
    std::array<char, 8> digits{};
    const auto end = std::to_chars(digits.begin(), digits.end(), hold.lineage, kLineageBase);
    text.append("+t").append(digits.begin(), end.ptr);
  }
  if (hold.from > 1) text += fmt::format("+n{}", hold.from);
  if (hold.repeats) text += "+x";
  for (size_t i = 0; i < stage::kMaxHolds; ++i) {
    if ((hold.partners >> i & 1) != 0) text += fmt::format("+w{}", i + 1);
  }
  if (hold.awaited) text += "+p" + FormatPoint(*hold.awaited);
  return text + fmt::format("+m{}", hold.limit_ms);
}

// Goes on after a fault, and remembers that there was one.
class RecipeParser {
 public:
  std::optional<Recipe> Parse(std::span<const std::string_view> fields) {
    Recipe recipe;
    for (const std::string_view field : fields) {
      const size_t equals = field.find('=');
      const std::string_view name = field.substr(0, equals);
      const std::string_view value = field.substr(equals + 1);
      if (name == "gtest") {
        recipe.test.gtest = Decoded(value);
      } else if (name == "ctest") {
        recipe.test.ctest = Decoded(value);
      } else if (name == "ticks") {
        recipe.tickers = static_cast<Tickers>(Number(value, static_cast<uint32_t>(Tickers::kAll)));
      } else if (name == "timeout") {
        recipe.timeout_s = Number(value, UINT32_MAX);
      } else {
        recipe.holds.push_back(ParseHold(field));
      }
    }
    Expect(recipe.holds.size() <= stage::kMaxHolds);
    for (size_t i = 0; i < recipe.holds.size() && is_sound_; ++i) {
      const uint32_t partners = recipe.holds[i].partners;
      Expect(partners >> recipe.holds.size() == 0 && (partners >> i & 1) == 0);
    }
    return is_sound_ ? std::optional(recipe) : std::nullopt;
  }

 private:
  bool Expect(bool condition) { return is_sound_ = is_sound_ && condition; }

  // From 1 to `most`.
  uint32_t Number(std::string_view text, uint32_t most, int base = 10) {
    const uint32_t number = ParseNumber<uint32_t>(text, base).value_or(0);
    return Expect(number > 0 && number <= most) ? number : 1;
  }

  std::string Decoded(std::string_view text) {
    std::string name;
    for (size_t i = 0; i < text.size(); ++i) {
      const bool is_escape = text[i] == '%';
      name += is_escape ? static_cast<char>(Number(text.substr(i + 1, 2), UINT8_MAX, 16)) : text[i];
      if (is_escape) i += 2;
    }
    return name;
  }

  CodePlace ParsePlace(std::string_view text) {
    const std::vector<std::string_view> parts = Split(text, "=");
    if (!Expect(parts.size() == 2)) return {};
    CodePlace place{Decoded(parts[0])};
    const std::string_view where = parts[1];
    if (!where.starts_with("0x")) {
      place.line = static_cast<int32_t>(Number(where, INT32_MAX));
      return place;
    }
    const size_t dot = where.find('.');
    const auto offset = ParseNumber<uint64_t>(where.substr(2, dot - 2), 16);
    if (!Expect(offset && dot != std::string_view::npos)) return {};
    place.offset = Address{offset.value_or(0)};
    place.build_id = where.substr(dot + 1);
    return place;
  }

  HoldPoint ParsePoint(std::string_view text) {
    const std::vector<std::string_view> parts = Split(text, "@");
    if (!Expect(!parts.empty() && parts.size() <= 1 + kMaxPlacesOfPoint)) return {};
    const size_t slash = parts[0].find('/');
    const auto* kind =
        std::ranges::find(kPointKindRows, parts[0].substr(0, slash), &EnumRow<PointKind>::name);
    if (!Expect(kind != kPointKindRows.end())) return {};
    HoldPoint point{kind->value};
    if (slash != std::string_view::npos)
      point.held = static_cast<uint8_t>(Number(parts[0].substr(slash + 1), UINT8_MAX));
    for (const std::string_view place : std::span(parts).subspan(1))
      point.places.push_back(ParsePlace(place));
    return point;
  }

  RecipeHold ParseHold(std::string_view text) {
    const std::vector<std::string_view> parts = Split(text, "+");
    if (!Expect(!parts.empty())) return {};
    RecipeHold hold{ParsePoint(parts[0])};
    for (const std::string_view part : std::span(parts).subspan(1)) {
      const std::string_view value = part.substr(1);
      switch (part[0]) {
        // clang-format off
        case 't': hold.lineage = Number(value, UINT32_MAX, kLineageBase); break;
        case 'n': hold.from = Number(value, UINT32_MAX); break;
        case 'x': hold.repeats = Expect(value.empty()); break;
        case 'w': hold.partners |= 1U << (Number(value, stage::kMaxHolds) - 1); break;
        case 'p': hold.awaited = ParsePoint(value); break;
        case 'm': hold.limit_ms = Number(value, kLongestHoldMs); break;
        default: Expect(false);
          // clang-format on
      }
    }
    Expect(hold.limit_ms > 0);
    return hold;
  }

  bool is_sound_ = true;
};

}  // namespace

std::string FormatRecipe(const Recipe& recipe) {
  std::string text(kRecipeVersion);
  for (const RecipeHold& hold : recipe.holds) text += "," + FormatHold(hold);
  if (!recipe.test.gtest.empty()) text += ",gtest=" + EncodedName(recipe.test.gtest);
  if (!recipe.test.ctest.empty()) text += ",ctest=" + EncodedName(recipe.test.ctest);
  if (recipe.tickers != Tickers::kNone)
    text += fmt::format(",ticks={}", static_cast<int>(recipe.tickers));
  if (recipe.timeout_s != 0) text += fmt::format(",timeout={}", recipe.timeout_s);
  return text + "," + ChecksumOfRecipe(text);
}

absl::StatusOr<Recipe> ParseRecipe(std::string_view text) {
  text = Trimmed(text);
  const std::vector<std::string_view> fields = Split(text, ",");
  if (fields.empty() || !fields[0].starts_with("wg") || !ParseNumber<int>(fields[0].substr(2))) {
    return absl::InvalidArgumentError(
        "that is no recipe; give one that waitgraph provoke has printed, which starts with wg");
  }
  if (fields[0] != kRecipeVersion)
    return absl::UnimplementedError("a later release has made this recipe; use that release");
  const bool is_whole =
      fields.size() > 1 && fields.back() == ChecksumOfRecipe(text.substr(0, text.rfind(',')));
  const std::optional<Recipe> recipe =
      is_whole ? RecipeParser().Parse(std::span(fields).subspan(1, fields.size() - 2))
               : std::nullopt;
  if (recipe) return *recipe;
  return absl::InvalidArgumentError(
      "it is damaged, cut short or edited; copy it again whole, or get a new one from waitgraph "
      "provoke");
}

}  // namespace waitgraph
