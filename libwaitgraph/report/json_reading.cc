// The part of json.h that opens a saved report.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "libwaitgraph/model/each_id.h"
#include "libwaitgraph/model/verdict.h"
#include "libwaitgraph/report/json.h"
#include "libwaitgraph/report/json_decoder.h"

namespace waitgraph {
namespace {

constexpr size_t kMaxNesting = 32;
constexpr size_t kMaxUnknownValuesNoted = 16;
// A saved row is longer than the struct that it becomes, and a published one not much shorter.
constexpr size_t kFreeRowBytes = size_t{96} << 20;

struct SavedGap {
  std::string kind;
  std::optional<std::string> message;
};

struct SavedDocument {
  Report report;
  std::vector<SavedGap> gaps;
  std::string verdict;
};

void Fields(SavedGap& it, auto& visit) {
  visit("kind", it.kind);
  visit("message", it.message);
}

void Fields(SavedDocument& it, auto& visit) {
  Fields(it.report, visit);
  visit("gaps", it.gaps);
  visit("verdict", it.verdict);
}

// It reads on past a bad value, since a later format version would be the better explanation.
class DocumentReader final : public nlohmann::json::json_sax_t {
 public:
  DocumentReader(SavedDocument& document, size_t text_size)
      : next_(json::PlaceOf(document, "report")), max_row_bytes_(kFreeRowBytes + 2 * text_size) {}

  bool is_too_deep() const { return open_.size() > kMaxNesting; }
  bool Has(const std::string& field) const { return top_fields_.contains(field); }
  const std::string& version() const { return version_; }
  const std::string& damage() const { return damage_; }
  std::vector<BlindSpot>& notes() { return notes_; }

  bool null() override { return Take(nullptr); }
  bool boolean(bool value) override { return Take(value); }
  bool number_integer(int64_t value) override { return TakeInteger(value); }
  bool number_unsigned(uint64_t value) override { return TakeInteger(value); }
  bool number_float(double value, const std::string& /*text*/) override { return Take(value); }
  bool string(std::string& value) override { return Take(&value); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(size_t /*size*/) override { return Take(json::ObjectStart()); }
  bool start_array(size_t /*size*/) override { return Take(json::ArrayStart()); }

  bool key(std::string& name) override {
    Container& object = open_.back();
    object.has_kind |= name == "kind";
    is_version_next_ = open_.size() == 1 && name == "format_version";
    next_ = ChildOf(object.place, name);
    if (open_.size() == 1 && (name == "findings" || name == "snapshot" || next_.decoder != nullptr))
      top_fields_.insert(name);
    return true;
  }

  bool end_object() override {
    // A finding would be read as a deadlock, and in a merge take the place of others.
    const std::string_view list = open_.back().place.name;
    if (open_.size() == 3 && !open_.back().has_kind && damage_.empty() &&
        (list == "findings" || list == "hints" || list == "gaps")) {
      damage_ = fmt::format("one of its {} has no \"kind\"", list);
    }
    return end_array();
  }

  bool end_array() override {
    open_.pop_back();
    return true;
  }

  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    return false;
  }

 private:
  struct Container {
    json::Place place;
    bool is_array;
    bool has_kind = false;
  };

  json::Place ChildOf(const json::Place& container, std::string_view key) {
    if (container.decoder == nullptr || !damage_.empty()) return {};
    if (row_bytes_ > max_row_bytes_)
      damage_ = fmt::format("\"{}\" has more entries than it has text for", container.name);
    return container.decoder->child(container, key, row_bytes_);
  }

  bool TakeInteger(auto value) {
    if (is_version_next_) version_ = std::to_string(value);
    return Take(value);
  }

  bool Take(json::Token token) {
    is_version_next_ = false;
    const bool is_element = !open_.empty() && open_.back().is_array;
    json::Place place = is_element ? ChildOf(open_.back().place, "") : next_;
    try {
      if (place.decoder != nullptr) place = place.decoder->take(place, token, unknowns_);
      if (!unknowns_.empty()) KeepUnknown();
    } catch (const std::invalid_argument& error) {
      damage_ = error.what();
      place = {};
    }
    const bool is_array = std::holds_alternative<json::ArrayStart>(token);
    if (is_array || std::holds_alternative<json::ObjectStart>(token))
      open_.push_back({place, is_array});
    return !is_too_deep();
  }

  void KeepUnknown() {
    const UnknownValue value = std::exchange(unknowns_, {}).front();
    const json::Place& object =
        std::find_if(open_.rbegin(), open_.rend(), [](const Container& each) {
          return !each.is_array;
        })->place;
    UnknownValues* kept = object.decoder->unknowns(object);
    json::Require(kept != nullptr, object.name);
    kept->push_back(value);
    if (notes_.size() > kMaxUnknownValuesNoted) return;
    BlindSpot note{.kind = BlindSpotKind::kUnknownValue,
                   .name = value.name,
                   .path = fmt::format("{}.{}", object.name, value.field)};
    if (std::find(notes_.begin(), notes_.end(), note) != notes_.end()) return;
    if (notes_.size() == kMaxUnknownValuesNoted) note = {.kind = BlindSpotKind::kMoreUnknownValues};
    notes_.push_back(std::move(note));
  }

  std::vector<Container> open_;
  json::Place next_;  // For the value of the latest key.
  size_t row_bytes_ = 0;
  size_t max_row_bytes_;
  bool is_version_next_ = false;
  std::string version_;
  std::set<std::string> top_fields_;
  std::string damage_;
  UnknownValues unknowns_;
  std::vector<BlindSpot> notes_;
};

absl::Status Foreign() {
  return absl::InvalidArgumentError(
      "is neither a waitgraph report nor a core file; save a report with -o FILE.json");
}

absl::Status Damaged(std::string_view reason) {
  return absl::DataLossError(
      fmt::format("is a damaged report ({}); copy it again, or save a new one", reason));
}

// Tells the saved sentences apart: a gap keeps the name of its kind, known or not, and the others
// are mere notes. In a report from before there were gaps, each counts as one.
void AddSavedGaps(const std::vector<SavedGap>& gaps, std::vector<BlindSpot>& spots) {
  std::map<std::string, size_t> positions;
  for (size_t i = 0; i < spots.size(); ++i) {
    spots[i].kind = BlindSpotKind::kSavedNote;
    positions.try_emplace(spots[i].detail, i);
  }
  for (const SavedGap& gap : gaps) {
    const std::string sentence = gap.message.value_or(gap.kind);
    const auto [position, is_new] = positions.try_emplace(sentence, spots.size());
    if (is_new) spots.emplace_back();
    spots[position->second] = {
        .kind = BlindSpotKind::kSavedSentence, .name = gap.kind, .detail = sentence};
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

absl::StatusOr<Report> ParseJsonReport(std::string_view text) {
  SavedDocument document;
  DocumentReader reader(document, text.size());
  if (!nlohmann::json::sax_parse(text, &reader)) {
    if (reader.is_too_deep() || !Contains(text.substr(0, 64), "\"format_version\""))
      return Foreign();
    return Damaged("it is truncated, or is not valid JSON");
  }
  if (reader.version().empty()) return Foreign();
  if (reader.version() != std::to_string(kReportFormatVersion)) {
    return absl::UnimplementedError(
        fmt::format("has format version {}, and this waitgraph reads up to {}; use a newer release",
                    reader.version(), kReportFormatVersion));
  }
  if (!reader.Has("findings") || !reader.Has("snapshot")) return Foreign();
  if (!reader.damage().empty()) return Damaged(reader.damage());
  Report& report = document.report;
  bool has_bad_id = false;
  ForEachId(report, [&](auto id) { has_bad_id |= Index(id) >= RowCount(report.snapshot, id); });
  if (has_bad_id) return Damaged("\"an id\" has a bad value");
  for (Finding& hint : report.hints) hint.severity = Severity::kHint;
  if (reader.Has("gaps")) AddSavedGaps(document.gaps, report.snapshot.blind_spots);
  for (BlindSpot& note : reader.notes()) report.snapshot.blind_spots.push_back(std::move(note));
  if (reader.Has("verdict")) KeepFromTurningClean(document.verdict, report);
  return std::move(report);
}

}  // namespace waitgraph
