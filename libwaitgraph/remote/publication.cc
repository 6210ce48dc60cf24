#include "libwaitgraph/remote/publication.h"

#include <fmt/format.h>

#include "libwaitgraph/report/json.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {

std::string EncodePublication(Publication publication) {
  return fmt::format("waitgraph 1 {} {} {}\n{}", publication.sequence,
                     publication.has_ended ? "ended" : "running", publication.host,
                     RenderCompactJson({std::move(publication.snapshot)}));
}

std::optional<Publication> DecodePublication(std::string_view text) {
  constexpr size_t kMaxHeading = 512;
  const size_t end = text.substr(0, kMaxHeading).find('\n');
  if (end == std::string_view::npos || text.size() > kMaxPublicationSize) return std::nullopt;
  const std::vector<std::string_view> words = Words(text.substr(0, end));
  if (words.size() < 5 || words[0] != "waitgraph" || words[1] != "1") return std::nullopt;
  const std::optional<uint64_t> sequence = ParseNumber<uint64_t>(words[2]);
  absl::StatusOr<Report> report = ParseJsonReport(text.substr(end + 1));
  if (!sequence || !report.ok()) return std::nullopt;
  Publication publication{std::string(words[4]), *sequence, words[3] == "ended",
                          std::move(report->snapshot)};
  for (Process& process : publication.snapshot.processes.rows) process.host = publication.host;
  return publication;
}

}  // namespace waitgraph
