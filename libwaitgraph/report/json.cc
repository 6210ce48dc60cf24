#include "libwaitgraph/report/json.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "libwaitgraph/model/fields.h"
#include "libwaitgraph/model/verdict.h"
#include "libwaitgraph/report/blind_spots.h"
#include "libwaitgraph/report/escape.h"

namespace waitgraph {
namespace {

using Json = nlohmann::ordered_json;

enum class Defaults { kWritten, kLeftOut };

// It takes the fields of any struct, so it is compiled once for each type of field.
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

}  // namespace waitgraph
