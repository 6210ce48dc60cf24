#include "libwaitgraph/process/unseen_holders.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <set>

#include "libwaitgraph/process/procfs.h"
#include "libwaitgraph/util/file.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

using std::chrono::nanoseconds;

std::set<std::pair<dev_t, ino_t>>& InheritedFiles() {
  static std::set<std::pair<dev_t, ino_t>> files;
  return files;
}

nanoseconds SinceEpoch(const timespec& time) {
  return std::chrono::seconds(time.tv_sec) + nanoseconds(time.tv_nsec);
}

nanoseconds ReadClock(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return SinceEpoch(now);
}

// Since boot, and no earlier than the truth: use may have moved its times. A socket has none.
std::optional<nanoseconds> LatestBirthOf(const struct stat& file) {
  constexpr auto kCoarseness = std::chrono::milliseconds(10);
  const nanoseconds oldest = std::min(SinceEpoch(file.st_atim), SinceEpoch(file.st_ctim));
  if (oldest == nanoseconds::zero()) return std::nullopt;
  return oldest - ReadClock(CLOCK_REALTIME) + ReadClock(CLOCK_BOOTTIME) + kCoarseness;
}

std::optional<nanoseconds> StartOf(pid_t pid) {
  constexpr size_t kStartField = 22;
  const std::optional<uint64_t> ticks = StatField(pid, kStartField);
  if (!ticks) return std::nullopt;
  return nanoseconds(std::chrono::seconds(1)) / sysconf(_SC_CLK_TCK) * static_cast<int64_t>(*ticks);
}

bool RunsAs(pid_t pid, uid_t user) {
  const std::string status = StatusOf(pid);
  return std::ranges::any_of(Words(FieldOf(status, "Uid")), [user](std::string_view each) {
    return ParseNumber<uid_t>(each) == user;
  });
}

}  // namespace

void RememberInheritedFiles() {
  for (const int fd : ListNumbers("/proc/self/fd").value_or(std::vector<int>())) {
    struct stat file {};
    if (fstat(fd, &file) == 0) InheritedFiles().emplace(file.st_dev, file.st_ino);
  }
}

std::optional<pid_t> FindMaker(pid_t holder, const std::string& link) {
  constexpr size_t kParentField = 4;
  struct stat file {};
  if (stat(link.c_str(), &file) != 0 || InheritedFiles().contains({file.st_dev, file.st_ino}) ||
      !RunsAs(holder, file.st_uid)) {
    return std::nullopt;
  }
  const std::optional<nanoseconds> birth = LatestBirthOf(file);
  if (!birth) return holder;
  // A process that is younger than the file has inherited it.
  for (pid_t pid = holder;; pid = static_cast<pid_t>(StatField(pid, kParentField).value_or(0))) {
    const std::optional<nanoseconds> start = StartOf(pid);
    if (!start) return std::nullopt;
    if (*start <= *birth) return pid;
  }
}

}  // namespace waitgraph
