#include "libwaitgraph/report/json.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <utility>

#include "libwaitgraph/model/fields.h"
#include "libwaitgraph/report/escape.h"

namespace waitgraph {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kMaxNesting = 32;

enum class Defaults { kWritten, kLeftOut };

template <typename T>
Json Encode(const T& value, Defaults defaults = Defaults::kWritten) {
  if constexpr (std::same_as<T, std::string>) {
    return ToValidUtf8(value);
  } else if constexpr (std::same_as<T, Address>) {
    return fmt::format("{:#x}", Raw(value));  // Many JSON readers keep only 53 bits of a number.
  } else if constexpr (TableId<T>) {
    return Index(value);
  } else if constexpr (NamedEnum<T>) {
    return NameOf(value);
  } else if constexpr (Optional<T>) {
    return value.has_value() ? Encode(*value, defaults) : Json();
  } else if constexpr (List<T>) {
    Json list = Json::array();
    for (const auto& element : value) list.push_back(Encode(element, defaults));
    return list;
  } else if constexpr (std::is_class_v<T>) {
    Json object = Json::object();
    const auto add = [&](const char* name, const auto& field) {
      Json encoded = Encode(field, defaults);
      if (defaults == Defaults::kLeftOut && !encoded.is_object()) {
        static const Json blank = Encode(T{});
        if (const auto known = blank.find(name); known != blank.end() && *known == encoded) return;
      }
      const bool is_blank = encoded.is_string() && encoded.get_ref<const std::string&>().empty();
      if (!encoded.is_null() && !is_blank) object[name] = std::move(encoded);
    };
    Fields(value, add);
    return object;
  } else {
    return value;
  }
}

// Caught in ParseJsonReport, like the JSON library's own exceptions.
void Require(bool condition, std::string_view field) {
  if (!condition) throw std::invalid_argument(fmt::format("\"{}\" has a bad value", field));
}

template <typename Integer>
Integer DecodeInteger(const Json& json, std::string_view name) {
  Require(json.is_number_unsigned()
              ? std::in_range<Integer>(json.get<uint64_t>())
              : json.is_number_integer() && std::in_range<Integer>(json.get<int64_t>()),
          name);
  return json.get<Integer>();
}

Address DecodeAddress(const Json& json, std::string_view name) {
  Require(json.is_string(), name);
  const auto& text = json.get_ref<const std::string&>();
  Require(text.starts_with("0x"), name);
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data() + 2, text.data() + text.size(), number, 16);
  Require(error == std::errc() && end == text.data() + text.size(), name);
  return Address{number};
}

// Missing fields keep their defaults and unknown ones are skipped, so that fields can be added.
template <typename T>
void Decode(const Json& json, std::string_view name, T& value) {
  if constexpr (std::same_as<T, std::string> || std::same_as<T, bool>) {
    Require(json.type() == Json(value).type(), name);
    json.get_to(value);
  } else if constexpr (std::same_as<T, Address>) {
    value = DecodeAddress(json, name);
  } else if constexpr (TableId<T>) {
    value = T{DecodeInteger<uint32_t>(json, name)};
  } else if constexpr (NamedEnum<T>) {
    Require(json.is_string(), name);
    const auto names = NamesOf(value);
    const auto found = std::ranges::find(names, json.get_ref<const std::string&>(),
                                         [](const auto& row) { return row.name; });
    Require(found != names.end(), name);
    value = found->value;
  } else if constexpr (Optional<T>) {
    if (!json.is_null()) Decode(json, name, value.emplace());
  } else if constexpr (List<T>) {
    Require(json.is_array(), name);
    for (const Json& element : json) Decode(element, name, value.emplace_back());
  } else if constexpr (std::is_class_v<T>) {
    Require(json.is_object(), name);
    const auto read = [&](const char* field_name, auto& field) {
      if (const auto found = json.find(field_name); found != json.end()) {
        Decode(*found, field_name, field);
      }
    };
    Fields(value, read);
  } else {
    value = DecodeInteger<T>(json, name);
  }
}

// Building and freeing a deeply nested value would overflow the stack.
bool IsNestedTooDeeply(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (size_t i = 0; i < text.size() && depth <= kMaxNesting; ++i) {
    if (text[i] == '"') in_string = !in_string;
    if (text[i] == '\\') ++i;
    if (in_string || i == text.size()) continue;
    if (text[i] == '[' || text[i] == '{') ++depth;
    if (text[i] == ']' || text[i] == '}') --depth;
  }
  return depth > kMaxNesting;
}

absl::Status Foreign() {
  return absl::InvalidArgumentError(
      "is neither a waitgraph report nor a core file; save a report with -o FILE.json");
}

absl::Status Damaged(std::string_view reason) {
  return absl::DataLossError(
      fmt::format("is a damaged report ({}); copy it again, or save a new one", reason));
}

Json Versioned(const Json& fields) {
  Json document = {{"format_version", kReportFormatVersion}};
  document.update(fields);
  return document;
}

}  // namespace

std::string RenderJson(const Report& report) { return Versioned(Encode(report)).dump(1) + "\n"; }

std::string RenderCompactJson(const Report& report) {
  Json document = Versioned(Encode(report, Defaults::kLeftOut));
  document["findings"] = Encode(report.findings);
  return document.dump();
}

std::string RenderFindingJson(const Snapshot& snapshot, const Finding& finding) {
  Json document = Versioned(Encode(finding));
  document["snapshot"] = Encode(snapshot);
  return document.dump() + "\n";
}

absl::StatusOr<Report> ParseJsonReport(std::string_view text) {
  if (IsNestedTooDeeply(text)) return Foreign();
  Json document;
  try {
    document = Json::parse(text);
  } catch (const Json::exception&) {
    if (text.substr(0, 64).find("\"format_version\"") == std::string_view::npos) return Foreign();
    return Damaged("it is truncated, or is not valid JSON");
  }
  if (!document.is_object() || !document["format_version"].is_number_integer()) return Foreign();
  if (document["format_version"] != kReportFormatVersion) {
    return absl::UnimplementedError(
        fmt::format("has format version {}, and this waitgraph reads up to {}; use a newer release",
                    document["format_version"].dump(), kReportFormatVersion));
  }
  if (!document.contains("findings") || !document.contains("snapshot")) return Foreign();
  Report report;
  try {
    Decode(document, "report", report);
    ForEachId(report,
              [&](auto id) { Require(Index(id) < RowCount(report.snapshot, id), "an id"); });
  } catch (const std::invalid_argument& error) {
    return Damaged(error.what());
  }
  return report;
}

}  // namespace waitgraph
