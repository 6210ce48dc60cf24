#include "libwaitgraph/symbols/debug_files.h"

#include <absl/strings/escaping.h>
#include <fmt/format.h>

#include <filesystem>
#include <map>
#include <mutex>

#include "libwaitgraph/symbols/elf_image.h"
#include "libwaitgraph/util/file.h"

namespace waitgraph {
namespace {

constexpr size_t kMaxEntriesSearched = 20'000;

using PathsByBuildId = std::multimap<std::string, std::string>;

PathsByBuildId ListElfFiles(const std::string& directory) {
  namespace fs = std::filesystem;
  PathsByBuildId files;
  std::error_code error;
  fs::recursive_directory_iterator entry(directory, fs::directory_options::skip_permission_denied,
                                         error);
  for (size_t seen = 0; !error && entry != end(entry) && seen < kMaxEntriesSearched;
       entry.increment(error), ++seen) {
    const UniqueFd fd = OpenRegularFile(entry->path());
    if (const UniqueElf elf = fd ? OpenElf(fd.get()) : nullptr)
      files.emplace(BuildIdOf(elf.get()), entry->path());
  }
  return files;
}

// Each directory is listed once, since a monitor asks again for each report.
const PathsByBuildId& ElfFilesIn(const std::string& directory) {
  static std::mutex mutex;
  static std::map<std::string, PathsByBuildId> listed;
  const std::lock_guard lock(mutex);
  const auto [entry, is_new] = listed.try_emplace(directory);
  if (is_new) entry->second = ListElfFiles(directory);
  return entry->second;
}

}  // namespace

DebugFileSettings& DebugFiles() {
  static DebugFileSettings settings;
  return settings;
}

std::string FindByBuildId(const std::string& build_id, const char* section,
                          const std::string& root) {
  if (build_id.empty()) return "";
  const auto fits = [&](const std::string& path) {
    const UniqueFd fd = OpenRegularFile(path);
    const UniqueElf elf = fd ? OpenElf(fd.get()) : nullptr;
    return elf != nullptr && BuildIdOf(elf.get()) == build_id && HasContents(elf.get(), section);
  };
  const std::string hex = absl::BytesToHexString(build_id);
  std::vector<std::string> trees = DebugFiles().directories;
  trees.insert(trees.end(), {root + "/usr/lib/debug", "/usr/lib/debug"});
  for (const std::string& tree : trees) {
    std::string path =
        fmt::format("{}/.build-id/{}/{}.debug", tree, hex.substr(0, 2), hex.substr(2));
    if (fits(path)) return path;
  }
  for (const std::string& directory : DebugFiles().directories) {
    for (auto [file, last] = ElfFilesIn(directory).equal_range(build_id); file != last; ++file) {
      if (fits(file->second)) return file->second;
    }
  }
  return "";
}

}  // namespace waitgraph
