#include "libwaitgraph/report/output.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "libwaitgraph/report/rendering.h"
#include "libwaitgraph/util/file.h"

namespace waitgraph {
namespace {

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
  // Some file systems have no modes, which is no reason to lose the report.
  fchmod(fd.get(), exists ? existing.st_mode & 0777 : 0666 & ~mask);
  const bool is_done =
      WriteAll(fd.get(), contents) && (!replaces || rename(temporary.c_str(), path.c_str()) == 0);
  const int error = errno;
  if (!is_done || !replaces) unlink(temporary.c_str());
  return is_done ? absl::OkStatus() : CannotWrite(path, error);
}

}  // namespace

absl::Status OutputFiles::Add(const std::string& path, const absl::StatusOr<Format>& format,
                              bool takes_drafts) {
  if (!format.ok()) return format.status();
  // Following links keeps them links when the file is replaced.
  std::error_code error;
  std::string resolved =
      std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
  if (error) return CannotWrite(path, error.value());
  if (absl::Status status = WriteBeside(resolved, "", false); !status.ok()) return status;
  const auto is_taken = [&](const File& file) {
    return file.path == resolved && file.format.write != format->write && !takes_drafts;
  };
  if (std::ranges::any_of(files_, is_taken)) {
    return absl::InvalidArgumentError(
        fmt::format("{} is given for two different outputs; choose another file for one", path));
  }
  const bool is_special = std::filesystem::is_other(resolved, error);
  files_.push_back({std::move(resolved), *format, takes_drafts && !is_special});
  return absl::OkStatus();
}

absl::StatusOr<OutputFiles> OutputFiles::Prepare(const std::vector<std::string>& paths,
                                                 const std::vector<std::string>& hierarchy_paths) {
  OutputFiles outputs;
  absl::Status status;
  for (const std::string& path : paths) status.Update(outputs.Add(path, FormatOfFile(path), true));
  // One of these may be checked in, and has no way to say that it is a draft.
  for (const std::string& path : hierarchy_paths)
    status.Update(outputs.Add(path, FormatOfHierarchyFile(path), false));
  if (!status.ok()) return status;
  return outputs;
}

absl::Status OutputFiles::File::Write(Rendering& rendering) const {
  const absl::StatusOr<std::string> contents = format.write(rendering);
  return contents.ok() ? WriteBeside(path, *contents, true) : contents.status();
}

absl::Status OutputFiles::Write(const Report& report, const RenderOptions& options) const {
  Rendering rendering(report, options);
  absl::Status status;
  for (const File& file : files_) status.Update(file.Write(rendering));
  return status;
}

void OutputFiles::WriteDraft(const Report& report, const RenderOptions& options) const {
  Rendering rendering(report, options);
  for (const File& file : files_) {
    if (file.takes_drafts && !file.Write(rendering).ok()) unlink(file.path.c_str());
  }
}

void OutputFiles::SpareFromDrafts(const std::vector<std::string>& paths) {
  for (File& file : files_) {
    for (const std::string& path : paths) {
      std::error_code ignored;
      if (std::filesystem::equivalent(file.path, path, ignored)) file.takes_drafts = false;
    }
  }
}

}  // namespace waitgraph
