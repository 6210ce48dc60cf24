#include "libwaitgraph/diagnose/inspector.h"
#include "libwaitgraph/diagnose/saved_files.h"
#include "libwaitgraph/process/live_machine.h"
#include "libwaitgraph/report/blind_spots.h"
#include "libwaitgraph/report/formats.h"
#include "waitgraph/waitgraph.h"

namespace waitgraph {
namespace {

template <typename T>
T ValueOrThrow(absl::StatusOr<T> result) {
  if (!result.ok()) throw Error(std::string(result.status().message()));
  return *std::move(result);
}

std::vector<Diagnosis::Finding> ToPublic(const std::vector<Finding>& list) {
  std::vector<Diagnosis::Finding> findings;
  findings.reserve(list.size());
  for (const Finding& each : list) {
    findings.push_back({std::string(KindNameOf(each)), std::string(NameOf(each.severity)),
                        std::string(NameOf(each.confidence)), each.summary, each.fingerprint});
  }
  return findings;
}

}  // namespace

struct Diagnosis::Contents {
  Report report;
};

Diagnosis::Diagnosis(std::shared_ptr<const Contents> contents) : contents_(std::move(contents)) {}

Diagnosis Diagnosis::Attach(const std::vector<int>& pids) {
  if (pids.empty()) throw Error("no process is named; give at least one pid");
  return Diagnosis(std::make_shared<Contents>(
      Contents{ValueOrThrow(Inspector(ThisMachine(), pids, {}).Dump({}))}));
}

Diagnosis Diagnosis::Open(const std::vector<std::string>& paths) {
  if (paths.empty()) throw Error("no file is named; give at least one path");
  return Diagnosis(
      std::make_shared<Contents>(Contents{ValueOrThrow(OpenSavedFiles(paths, {}, {}))}));
}

std::vector<Diagnosis::Finding> Diagnosis::findings() const {
  return ToPublic(contents_->report.findings);
}

std::vector<Diagnosis::Finding> Diagnosis::hints() const {
  return ToPublic(contents_->report.hints);
}

std::vector<std::string> Diagnosis::blind_spots() const {
  return DescribeBlindSpots(contents_->report.snapshot);
}

std::string Diagnosis::Render(const std::string& format) const {
  return ValueOrThrow(ValueOrThrow(FormatNamed(format)).Render(contents_->report, {}));
}

}  // namespace waitgraph
