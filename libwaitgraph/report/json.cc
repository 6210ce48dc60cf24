#include "libwaitgraph/report/json.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <stdexcept>
#include <utility>

#include "libwaitgraph/model/each_id.h"
#include "libwaitgraph/model/fields.h"
#include "libwaitgraph/model/verdict.h"
#include "libwaitgraph/report/blind_spots.h"
#include "libwaitgraph/report/escape.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kMaxNesting = 32;
constexpr size_t kMaxUnknownValuesNoted = 16;

enum class Defaults { kWritten, kLeftOut };

template <typename T>
concept HasUnknowns = requires(T row) {
  row.unknowns;
};

// The classes below take the fields of any struct, so each is compiled once for each type of field.
class FieldWriter {
 public:
  template <typename Row>
  static Json Object(const Row& row, Defaults defaults = Defaults::kWritten) {
    FieldWriter writer(defaults);
    if (defaults == Defaults::kLeftOut) {
      static const Json blank = Object(Row{});
      writer.blank_ = &blank;
    }
    if constexpr (HasUnknowns<Row>) writer.unknowns_ = row.unknowns;
    Fields(row, writer);
    return std::move(writer.object_);
  }

  template <typename T>
  void operator()(const char* name, const T& field) {
    Put(name, Encode(name, field));
  }

 private:
  explicit FieldWriter(Defaults defaults) : defaults_(defaults) {}

  template <typename T>
  Json Encode(const char* name, const T& value) const {
    if constexpr (std::same_as<T, std::string>) {
      return ToValidUtf8(value);
    } else if constexpr (std::same_as<T, Address>) {
      return fmt::format("{:#x}", Raw(value));  // Many JSON readers keep only 53 bits of a number.
    } else if constexpr (std::same_as<T, std::vector<BlindSpot>>) {
      return Encode(name, DescribeBlindSpots(value));
    } else if constexpr (TableId<T>) {
      return Index(value);
    } else if constexpr (NamedEnum<T>) {
      return SavedNameOf(unknowns_, name, value);
    } else if constexpr (Optional<T>) {
      return value.has_value() ? Encode(name, *value) : Json();
    } else if constexpr (List<T>) {
      Json list = Json::array();
      for (const auto& element : value) list.push_back(Encode(name, element));
      return list;
    } else if constexpr (std::is_class_v<T>) {
      return Object(value, defaults_);
    } else {
      return value;
    }
  }

  void Put(const char* name, Json value) {
    if (value.is_null() || (value.is_string() && value.get_ref<const std::string&>().empty()))
      return;
    if (blank_ != nullptr && !value.is_object()) {
      if (const auto known = blank_->find(name); known != blank_->end() && *known == value) return;
    }
    object_[name] = std::move(value);
  }

  Defaults defaults_;
  const Json* blank_ = nullptr;  // The struct at its defaults, if those are left out.
  UnknownValues unknowns_;
  Json object_ = Json::object();
};

// Caught in ParseJsonReport.
void Require(bool condition, std::string_view field) {
  if (!condition) throw std::invalid_argument(fmt::format("\"{}\" has a bad value", field));
}

const std::string& DecodeString(const Json& json, std::string_view name) {
  Require(json.is_string(), name);
  return json.get_ref<const std::string&>();
}

template <typename Integer>
Integer DecodeInteger(const Json& json, std::string_view name) {
  Require(json.is_number_unsigned()
              ? std::in_range<Integer>(json.get<uint64_t>())
              : json.is_number_integer() && std::in_range<Integer>(json.get<int64_t>()),
          name);
  return static_cast<Integer>(json.get<uint64_t>());
}

Address DecodeAddress(const Json& json, std::string_view name) {
  const std::string_view text = DecodeString(json, name);
  Require(text.starts_with("0x"), name);
  const std::optional<uint64_t> number = ParseNumber<uint64_t>(text.substr(2), 16);
  Require(number.has_value(), name);
  return Address{number.value_or(0)};
}

// Missing fields keep their defaults and unknown ones are skipped, so that fields can be added.
class FieldReader {
 public:
  // Adds a note for each unknown value.
  template <typename Row>
  static void Object(const Json& json, std::string_view name, Row& row,
                     std::vector<BlindSpot>& notes) {
    Require(json.is_object(), name);
    FieldReader reader(json, name, notes);
    Fields(row, reader);
    if constexpr (HasUnknowns<Row>) {
      row.unknowns = std::move(reader.unknowns_);
    } else {
      Require(reader.unknowns_.empty(), name);
    }
  }

  template <typename T>
  void operator()(const char* name, T& field) {
    if (const Json* json = Find(name)) Decode(*json, name, field);
  }

 private:
  FieldReader(const Json& object, std::string_view name, std::vector<BlindSpot>& notes)
      : object_(object), name_(name), notes_(notes) {}

  const Json* Find(const char* name) const {
    const auto found = object_.find(name);
    return found != object_.end() ? &*found : nullptr;
  }

  template <typename T>
  void Decode(const Json& json, std::string_view name, T& value) {
    if constexpr (std::same_as<T, std::string>) {
      value = DecodeString(json, name);
    } else if constexpr (std::same_as<T, bool>) {
      Require(json.is_boolean(), name);
      value = json.get<bool>();
    } else if constexpr (std::same_as<T, Address>) {
      value = DecodeAddress(json, name);
    } else if constexpr (std::same_as<T, BlindSpot>) {
      value = {.kind = BlindSpotKind::kSavedSentence, .detail = DecodeString(json, name)};
    } else if constexpr (TableId<T>) {
      value = T{DecodeInteger<uint32_t>(json, name)};
    } else if constexpr (NamedEnum<T>) {
      value = DecodeEnum<T>(DecodeString(json, name), name);
    } else if constexpr (Optional<T>) {
      if (!json.is_null()) Decode(json, name, value.emplace());
    } else if constexpr (List<T>) {
      Require(json.is_array(), name);
      value = T(json.size());
      for (size_t i = 0; i < value.size(); ++i) Decode(json[i], name, value[i]);
    } else if constexpr (std::is_class_v<T>) {
      Object(json, name, value, notes_);
    } else {
      value = DecodeInteger<T>(json, name);
    }
  }

  template <NamedEnum Enum>
  Enum DecodeEnum(const std::string& saved, std::string_view field) {
    for (const auto& row : NamesOf(Enum{})) {
      if (row.name == saved) return row.value;
    }
    KeepUnknown(saved, field);
    return StandInFor(Enum{});
  }

  void KeepUnknown(const std::string& saved, std::string_view field) {
    Require(!saved.empty(), field);
    unknowns_.push_back({field, saved});
    if (notes_.size() > kMaxUnknownValuesNoted) return;
    BlindSpot note{.kind = BlindSpotKind::kUnknownValue,
                   .name = saved,
                   .path = fmt::format("{}.{}", name_, field)};
    if (std::find(notes_.begin(), notes_.end(), note) != notes_.end()) return;
    if (notes_.size() == kMaxUnknownValuesNoted) note = {.kind = BlindSpotKind::kMoreUnknownValues};
    notes_.push_back(std::move(note));
  }

  const Json& object_;
  std::string_view name_;
  std::vector<BlindSpot>& notes_;
  UnknownValues unknowns_;
};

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

Json WriteGaps(const Report& report) {
  Json gaps = Json::array();
  std::set<std::string> said;
  for (const BlindSpot& spot : report.snapshot.blind_spots) {
    const std::string sentence = DescribeBlindSpot(spot);
    if (!IsGap(spot) || !said.insert(sentence).second) continue;
    const bool has_saved_kind = spot.kind == BlindSpotKind::kSavedSentence && !spot.name.empty();
    gaps.push_back({{"kind", has_saved_kind ? spot.name : std::string(NameOf(spot.kind))},
                    {"message", ToValidUtf8(sentence)}});
  }
  return gaps;
}

Json WriteReport(const Report& report, Defaults defaults) {
  Json document = Versioned({{"verdict", NameOf(VerdictOf(report))}, {"gaps", WriteGaps(report)}});
  document.update(FieldWriter::Object(report, defaults));
  return document;
}

const std::string& DecodeKindOf(const Json& row, std::string_view name) {
  Require(row.is_object(), name);
  const auto kind = row.find("kind");
  if (kind == row.end())
    throw std::invalid_argument(fmt::format("one of its {} has no \"kind\"", name));
  return DecodeString(*kind, "kind");
}

// Tells the saved sentences apart: a gap keeps the name of its kind, known or not, and the others
// are mere notes. In a report from before there were gaps, each counts as one.
void ReadGaps(const Json& gaps, std::vector<BlindSpot>& spots) {
  Require(gaps.is_array(), "gaps");
  std::map<std::string, size_t> positions;
  for (size_t i = 0; i < spots.size(); ++i) {
    spots[i].kind = BlindSpotKind::kSavedNote;
    positions.try_emplace(spots[i].detail, i);
  }
  for (const Json& gap : gaps) {
    const std::string& kind = DecodeKindOf(gap, "gaps");
    const auto message = gap.find("message");
    const std::string& sentence = message != gap.end() ? DecodeString(*message, "message") : kind;
    const auto [position, is_new] = positions.try_emplace(sentence, spots.size());
    if (is_new) spots.emplace_back();
    spots[position->second] = {
        .kind = BlindSpotKind::kSavedSentence, .name = kind, .detail = sentence};
  }
}

// A later release may have had a reason that this one cannot see.
void KeepFromTurningClean(const std::string& saved_verdict, Report& report) {
  if (VerdictOf(report) != Verdict::kClean || saved_verdict == NameOf(Verdict::kClean)) return;
  report.snapshot.blind_spots.push_back(
      {.kind = BlindSpotKind::kSavedSentence,
       .detail = fmt::format("a saved report has the verdict \"{}\", and gives no cause",
                             saved_verdict)});
}

}  // namespace

std::string RenderJson(const Report& report) {
  return WriteReport(report, Defaults::kWritten).dump(1) + "\n";
}

std::string RenderCompactJson(const Report& report) {
  Json document = WriteReport(report, Defaults::kLeftOut);
  Json& findings = document["findings"] = Json::array();
  for (const Finding& finding : report.findings) findings.push_back(FieldWriter::Object(finding));
  Json& hints = document["hints"] = Json::array();
  for (const Finding& hint : report.hints) hints.push_back(FieldWriter::Object(hint));
  return document.dump();
}

std::string RenderFindingJson(const Snapshot& snapshot, const Finding& finding) {
  Json document = Versioned(FieldWriter::Object(finding));
  document["snapshot"] = FieldWriter::Object(snapshot);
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
  std::vector<BlindSpot> notes;
  try {
    FieldReader::Object(document, "report", report, notes);
    ForEachId(report,
              [&](auto id) { Require(Index(id) < RowCount(report.snapshot, id), "an id"); });
    // It would be read as a deadlock, and in a merge take the place of other findings.
    for (const Json& finding : document["findings"]) DecodeKindOf(finding, "findings");
    for (const Json& hint : document["hints"]) DecodeKindOf(hint, "hints");
    for (Finding& hint : report.hints) hint.severity = Severity::kHint;
    if (document.contains("gaps")) ReadGaps(document["gaps"], report.snapshot.blind_spots);
    for (BlindSpot& note : notes) report.snapshot.blind_spots.push_back(std::move(note));
    if (document.contains("verdict"))
      KeepFromTurningClean(DecodeString(document["verdict"], "verdict"), report);
  } catch (const std::invalid_argument& error) {
    return Damaged(error.what());
  }
  return report;
}

}  // namespace waitgraph
