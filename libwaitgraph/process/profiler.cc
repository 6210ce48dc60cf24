#include "libwaitgraph/process/profiler.h"

#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <list>
#include <thread>

#include "libwaitgraph/platform/sampled_registers.h"
#include "libwaitgraph/process/procfs.h"
#include "libwaitgraph/util/file.h"

namespace waitgraph {
namespace {

constexpr size_t kRingSize = size_t{64} << 10;
constexpr uint64_t kSamplingPeriodNs = 100'000;
// A thread that gets no processor gives no sample. After the first of these, a short series will
// do.
constexpr auto kProfilingTime = std::chrono::milliseconds(30);
constexpr auto kProfilingPatience = std::chrono::milliseconds(300);
constexpr size_t kShortSeries = 10;

struct SampleRecord {
  perf_event_header header;
  uint64_t abi;
  std::array<uint64_t, kSampledRegisterCount> registers;
  uint64_t stack_room;
  std::array<std::byte, 2048> stack;
  uint64_t stack_size;
};

// One record's worth is left for the kernel's own notices.
constexpr size_t kFullSeries = kRingSize / sizeof(SampleRecord) - 1;

class OverlaidMemory final : public Memory {
 public:
  OverlaidMemory(Address start, std::span<const std::byte> copy, std::shared_ptr<const Memory> rest)
      : copy_(start, {copy.begin(), copy.end()}), rest_(std::move(rest)) {}

  size_t ReadSome(Address address, std::span<std::byte> into) const override {
    const size_t copied = copy_.ReadSome(address, into);
    return copied == into.size() ? copied
                                 : copied + rest_->ReadSome(address + copied, into.subspan(copied));
  }

 private:
  CopiedMemory copy_;
  std::shared_ptr<const Memory> rest_;
};

// Filters seldom allow the call, and systemd's answer it with SIGSYS.
bool MayBeKilledForProfiling() {
  return FieldOf(ReadFile("/proc/thread-self/status").value_or(""), "Seccomp") == "2";
}

UniqueFd OpenSamplingEvent(pid_t tid, uint64_t event, uint64_t period, bool in_kernel_too) {
  perf_event_attr wanted{};
  wanted.size = sizeof(wanted);
  wanted.type = PERF_TYPE_SOFTWARE;
  wanted.config = event;
  wanted.sample_period = period;
  wanted.sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
  wanted.sample_regs_user = kSampledRegisters;
  wanted.sample_stack_user = sizeof(SampleRecord::stack);
  wanted.exclude_kernel = in_kernel_too ? 0 : 1;
  wanted.exclude_hv = 1;
  return UniqueFd(
      static_cast<int>(syscall(SYS_perf_event_open, &wanted, tid, -1, -1, PERF_FLAG_FD_CLOEXEC)));
}

// The ring is never consumed, so it does not wrap, and the kernel drops what does not fit.
class SampleRing {
 public:
  explicit SampleRing(pid_t tid)
      : timer_(OpenSamplingEvent(tid, PERF_COUNT_SW_TASK_CLOCK, kSamplingPeriodNs, false)) {
    if (!timer_) return;
    void* ring = mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_SHARED, timer_.get(), 0);
    if (ring == MAP_FAILED) return;
    control_ = static_cast<perf_event_mmap_page*>(ring);
    // On a loaded machine, a thread that yields has too little time for the timer. This event takes
    // more privilege.
    switches_ = OpenSamplingEvent(tid, PERF_COUNT_SW_CONTEXT_SWITCHES, 1, true);
    if (switches_) ioctl(switches_.get(), PERF_EVENT_IOC_SET_OUTPUT, timer_.get());
  }
  SampleRing(const SampleRing&) = delete;
  SampleRing& operator=(const SampleRing&) = delete;
  ~SampleRing() {
    if (control_ != nullptr) munmap(control_, size_);
  }

  // Returns whether it has stopped, which it does once it has that many.
  bool StopAt(size_t count) {
    if (control_ != nullptr && Filled() < count * sizeof(SampleRecord)) return false;
    if (timer_) ioctl(timer_.get(), PERF_EVENT_IOC_DISABLE, 0);
    timer_ = UniqueFd();
    switches_ = UniqueFd();
    return true;
  }

  std::vector<ThreadSample> Read(const std::shared_ptr<const Memory>& memory) const {
    std::vector<ThreadSample> samples;
    if (control_ == nullptr) return samples;
    std::span data(reinterpret_cast<const std::byte*>(control_) + (size_ - kRingSize), Filled());
    for (SampleRecord record{}; data.size() >= sizeof(record);
         data = data.subspan(std::min<size_t>(record.header.size, data.size()))) {
      std::memcpy(&record, data.data(), sizeof(record));
      if (record.header.size == 0) break;
      if (record.header.type != PERF_RECORD_SAMPLE || record.header.size != sizeof(record) ||
          record.abi != PERF_SAMPLE_REGS_ABI_64) {
        continue;
      }
      const Registers registers = RegistersOfSample(record.registers);
      const auto stack =
          std::span(record.stack).first(std::min(record.stack_size, record.stack_room));
      samples.push_back(
          {registers, std::make_shared<OverlaidMemory>(registers.sp(), stack, memory)});
    }
    return samples;
  }

 private:
  size_t Filled() const {
    return std::min<size_t>(__atomic_load_n(&control_->data_head, __ATOMIC_ACQUIRE), kRingSize);
  }

  size_t size_ = static_cast<size_t>(getpagesize()) + kRingSize;
  UniqueFd timer_;
  UniqueFd switches_;
  perf_event_mmap_page* control_ = nullptr;
};

}  // namespace

std::vector<std::vector<ThreadSample>> ProfileThreads(const std::vector<pid_t>& tids,
                                                      const std::shared_ptr<const Memory>& memory) {
  std::list<SampleRing> rings;
  if (MayBeKilledForProfiling()) return std::vector<std::vector<ThreadSample>>(tids.size());
  for (const pid_t tid : tids) rings.emplace_back(tid);
  const auto start = std::chrono::steady_clock::now();
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(4))) {
    const auto waited = std::chrono::steady_clock::now() - start;
    const size_t enough = waited < kProfilingTime ? kFullSeries : kShortSeries;
    size_t stopped = 0;
    for (SampleRing& ring : rings) stopped += ring.StopAt(enough) ? 1 : 0;
    if (stopped == rings.size() || waited > kProfilingPatience) break;
  }
  std::vector<std::vector<ThreadSample>> series;
  for (const SampleRing& ring : rings) series.push_back(ring.Read(memory));
  return series;
}

}  // namespace waitgraph
