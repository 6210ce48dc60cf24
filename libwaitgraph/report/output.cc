#include "libwaitgraph/report/output.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>

#include "libwaitgraph/report/dot.h"
#include "libwaitgraph/report/html.h"
#include "libwaitgraph/report/json.h"
#include "libwaitgraph/report/sarif.h"
#include "libwaitgraph/report/text.h"
#include "libwaitgraph/util/file.h"

namespace waitgraph {
namespace {

using Rendered = absl::StatusOr<std::string>;

template <auto render>
Rendered Unfailing(const Report& report, const RenderOptions& options) {
  return render(report, options);
}

template <auto render>
Rendered FromGraph(const Report& report, const RenderOptions& options) {
  return render(report.snapshot, BuildGraph(report, options));
}

constexpr std::array kFormats = {
    Format{"text", ".txt", Unfailing<RenderText>},
    Format{
        "json", ".json",
        [](const Report& report, const RenderOptions&) -> Rendered { return RenderJson(report); }},
    Format{"dot", ".dot", FromGraph<RenderDot>},
    Format{"svg", ".svg", FromGraph<RenderSvg>},
    Format{"html", ".html", Unfailing<RenderHtml>},
    Format{"sarif", ".sarif", Unfailing<RenderSarif>},
};

// A missing Graphviz shows before a long run, not after it.
absl::Status CheckUsable(const Format& format) {
  return format.name == "svg" ? format.render({}, {}).status() : absl::OkStatus();
}

std::string Choices(std::string_view Format::*field) {
  std::vector<std::string_view> choices;
  choices.reserve(kFormats.size());
  for (const Format& format : kFormats) choices.push_back(format.*field);
  return fmt::format("{}", fmt::join(choices, ", "));
}

absl::Status CannotWrite(const std::string& path, int error) {
  return absl::UnavailableError(
      fmt::format("cannot write {} ({}); choose a file in a folder that exists and is writable",
                  path, std::strerror(error)));
}

// Writes `contents` beside `path` and, if `replaces`, renames it over `path`.
absl::Status WriteBeside(const std::string& path, std::string_view contents, bool replaces) {
  struct stat existing {};
  const bool exists = stat(path.c_str(), &existing) == 0;
  if (exists && S_ISDIR(existing.st_mode)) return CannotWrite(path, EISDIR);
  if (exists && access(path.c_str(), W_OK) != 0) return CannotWrite(path, errno);
  if (exists && !S_ISREG(existing.st_mode)) {  // A device or pipe must stay what it is.
    if (!replaces) return absl::OkStatus();
    const UniqueFd fd(open(path.c_str(), O_WRONLY | O_CLOEXEC));
    return fd && WriteAll(fd.get(), contents) ? absl::OkStatus() : CannotWrite(path, errno);
  }
  std::string temporary = std::filesystem::path(path).replace_filename(".waitgraph-XXXXXX");
  const UniqueFd fd(mkostemp(temporary.data(), O_CLOEXEC));
  if (!fd) return CannotWrite(path, errno);
  const mode_t mask = umask(0);
  umask(mask);
  const bool is_done = fchmod(fd.get(), exists ? existing.st_mode & 0777 : 0666 & ~mask) == 0 &&
                       WriteAll(fd.get(), contents) &&
                       (!replaces || rename(temporary.c_str(), path.c_str()) == 0);
  const int error = errno;
  if (!is_done || !replaces) unlink(temporary.c_str());
  return is_done ? absl::OkStatus() : CannotWrite(path, error);
}

}  // namespace

absl::StatusOr<Format> FormatNamed(std::string_view name) {
  const auto* format = std::ranges::find(kFormats, name, &Format::name);
  if (format != kFormats.end()) {
    if (absl::Status status = CheckUsable(*format); !status.ok()) return status;
    return *format;
  }
  return absl::InvalidArgumentError(
      fmt::format("there is no format \"{}\"; choose one of {}", name, Choices(&Format::name)));
}

absl::StatusOr<OutputFiles> OutputFiles::Prepare(const std::vector<std::string>& paths) {
  OutputFiles outputs;
  for (const std::string& path : paths) {
    const auto* format = std::ranges::find_if(
        kFormats, [&](const Format& each) { return path.ends_with(each.extension); });
    if (format == kFormats.end()) {
      return absl::InvalidArgumentError(
          fmt::format("cannot tell the format of \"{}\"; end it in one of {}", path,
                      Choices(&Format::extension)));
    }
    if (absl::Status status = CheckUsable(*format); !status.ok()) return status;
    // Following links keeps them links when the file is replaced.
    std::error_code error;
    std::string resolved =
        std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
    if (error) return CannotWrite(path, error.value());
    if (absl::Status status = WriteBeside(resolved, "", false); !status.ok()) return status;
    outputs.files_.push_back({std::move(resolved), *format});
  }
  return outputs;
}

absl::Status OutputFiles::Write(const Report& report, const RenderOptions& options) const {
  absl::Status status;
  for (const File& file : files_) {
    const Rendered contents = file.format.render(report, options);
    status.Update(contents.ok() ? WriteBeside(file.path, *contents, true) : contents.status());
  }
  return status;
}

}  // namespace waitgraph
