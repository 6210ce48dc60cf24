#include "libwaitgraph/diagnose/outputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "libwaitgraph/process/core_file.h"

namespace waitgraph {
namespace {

// Null if `path` is none of `files`.
const std::string* FindSameFile(const std::string& path, const std::vector<std::string>& files) {
  for (const std::string& file : files) {
    std::error_code ignored;
    if (std::filesystem::equivalent(path, file, ignored)) return &file;
  }
  return nullptr;
}

const std::string* FindOverwritten(const std::string& output, const DiagnoseOptions& options,
                                   const std::vector<std::string>& inputs) {
  if (const std::string* rules = FindSameFile(output, options.suppression_files)) return rules;
  const std::string* input = FindSameFile(output, inputs);
  if (input == nullptr) input = FindSameFile(output, options.baseline_files);
  return input != nullptr && (!output.ends_with(".json") || IsElfFile(*input)) ? input : nullptr;
}

}  // namespace

absl::StatusOr<OutputFiles> PrepareOutputs(const DiagnoseOptions& options,
                                           const std::vector<std::string>& inputs) {
  std::vector<std::string> all = options.outputs;
  all.insert(all.end(), options.hierarchy_files.begin(), options.hierarchy_files.end());
  for (const std::string& output : all) {
    if (const std::string* input = FindOverwritten(output, options, inputs)) {
      return absl::InvalidArgumentError(
          fmt::format("the report {} would overwrite the input {}; choose another file for it",
                      output, *input));
    }
  }
  return OutputFiles::Prepare(options.outputs, options.hierarchy_files);
}

absl::StatusOr<OutputFiles> BeginOutputs(const DiagnoseOptions& options,
                                         const std::vector<std::string>& inputs) {
  absl::StatusOr<OutputFiles> outputs = PrepareOutputs(options, inputs);
  if (!outputs.ok()) return outputs;
  // A baseline with findings is no all-clear, and must outlast a run that is killed.
  if (options.triage.baseline && !options.triage.baseline->empty())
    outputs->SpareFromDrafts(options.baseline_files);
  Report unfinished;
  unfinished.snapshot.blind_spots.push_back({BlindSpotKind::kUnfinished});
  outputs->WriteDraft(unfinished, options.render);
  return outputs;
}

}  // namespace waitgraph
