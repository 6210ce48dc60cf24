// The part of Target that reads the variables in its threads' frames.
#include <algorithm>
#include <chrono>
#include <utility>

#include "libwaitgraph/capture/target.h"
#include "libwaitgraph/symbols/frame_pointer.h"

namespace waitgraph {
namespace {

constexpr size_t kMaxLiveFrames = 256;

// A copy of a stack, and the process for everything else.
class SampledMemory final : public Memory {
 public:
  SampledMemory(std::shared_ptr<const Memory> stack, std::shared_ptr<const Memory> rest)
      : stack_(std::move(stack)), rest_(std::move(rest)) {}

  size_t ReadSome(Address address, std::span<std::byte> into) const override {
    const size_t size = stack_->ReadSome(address, into);
    return size > 0 || rest_ == nullptr ? size : rest_->ReadSome(address, into);
  }

 private:
  std::shared_ptr<const Memory> stack_;
  std::shared_ptr<const Memory> rest_;
};

struct StackWithItsSources {
  StackWithItsSources(std::shared_ptr<Symbolizer> symbols, const ThreadSample& sample,
                      std::shared_ptr<const Memory> rest)
      : symbolizer(std::move(symbols)),
        memory(sample.stack, std::move(rest)),
        stack(symbolizer->ReadFrames(sample.registers, memory, kMaxLiveFrames)) {}

  std::shared_ptr<Symbolizer> symbolizer;
  SampledMemory memory;
  LiveStack stack;
};

// A stop counts as one sleep, and going back into the call as another. Any more is a real wake.
std::optional<ThreadFacts> AwaitResumption(Machine& machine, pid_t pid, const ThreadFacts& before) {
  constexpr int kAttempts = 400;
  constexpr auto kPause = std::chrono::microseconds(250);
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    std::optional<ThreadFacts> now = machine.ReadThread(pid, before.tid);
    if (!now || now->sleeps > before.sleeps + 2) break;
    if (now->state == before.state && now->call && now->registers) {
      const bool is_same = now->call->arguments[0] == before.call->arguments[0] &&
                           now->registers->sp() == before.registers->sp();
      return is_same ? now : std::nullopt;
    }
    machine.Pause(kPause);
  }
  return std::nullopt;
}

}  // namespace

std::shared_ptr<const LiveStack> Target::FramesIn(const ThreadSample& sample) {
  symbolizer();
  const auto read = std::make_shared<StackWithItsSources>(symbolizers_.at(0), sample, memory);
  return {read, &read->stack};
}

std::shared_ptr<const LiveStack> Target::FramesOf(const ThreadState& thread, bool needs_registers) {
  ReadThread& read = read_threads_[thread.tid];
  if (read.stack == nullptr) read.stack = ReadWithoutStopping(thread);
  const bool lacks_registers =
      needs_registers && !std::ranges::all_of(read.stack->frames, &LiveFrame::has_all_registers);
  if (may_stop && is_live() && memory != nullptr && thread.state != RunState::kExited &&
      (!read.stack->is_complete || lacks_registers) && !std::exchange(read.has_tried_stop, true)) {
    ReadByStopping(thread, read);
  }
  return read.stack;
}

const ThreadSample* Target::StoppedSampleOf(const ThreadState& thread) const {
  const auto read = read_threads_.find(thread.tid);
  return read != read_threads_.end() && read->second.stopped ? &*read->second.stopped : nullptr;
}

std::shared_ptr<const LiveStack> Target::ReadWithoutStopping(const ThreadState& thread) {
  auto none = std::make_shared<const LiveStack>();
  if (memory == nullptr || thread.state == RunState::kExited) return none;
  if (!thread.samples.empty()) return FramesIn(thread.samples.back());
  if (!thread.is_settled || !thread.registers) {
    const std::optional<ThreadSample> sample = view_->SampleWithoutStopping(thread);
    return sample ? FramesIn(*sample) : none;
  }
  std::shared_ptr<const LiveStack> stack = FramesIn({*thread.registers, memory});
  const ledger::Wait* wait = RecordedWait(thread);
  if (stack->is_complete || wait == nullptr) return stack;
  // The shim's frames have saved every register, but passing them takes their frame pointer.
  Registers registers = *thread.registers;
  if (UnwindSleeper(symbolizer(), registers, *memory, *memory, kMaxLiveFrames).is_complete)
    return FramesIn({registers, memory});
  // The ledger has only the caller's.
  return wait->is_scope == 0 ? FramesIn({RegistersAt(wait->site), memory}) : stack;
}

void Target::ReadByStopping(const ThreadState& thread, ReadThread& read) {
  const bool is_in_wait = thread.is_settled && thread.call && thread.registers;
  if (is_in_wait && !IsStillWaiting(thread)) return;
  read.stopped = view_->SampleByStopping(thread, thread.has_woken);
  if (!read.stopped) return;
  if (is_in_wait) read.resumed = AwaitResumption(*view_->machine(), pid, thread);
  read.stack = FramesIn(*read.stopped);
}

}  // namespace waitgraph
