// A process as a core has it: every thread was stopped at once, and nothing changes any more.
#pragma once

#include <functional>
#include <map>

#include "libwaitgraph/process/loaded_files.h"
#include "libwaitgraph/process/process_view.h"

namespace waitgraph {

struct CoreContents {
  ProcessFacts facts;
  std::vector<ThreadFacts> threads;
  std::map<pid_t, Address> thread_pointers;  // By tid.
  std::shared_ptr<const Memory> memory;
  std::vector<Mapping> mappings;  // In rising order.
  FileSearch files;
  bool is_whole = true;
  std::vector<BlindSpot> blind_spots;
};

class CoreProcess final : public ProcessView {
 public:
  explicit CoreProcess(CoreContents core);

  // gcore numbers threads as seen from outside a container, and owner fields as seen from inside.
  // `tid_at` gives the tid that libc keeps for a thread pointer.
  void FindInnerTids(const std::function<std::optional<pid_t>(Address)>& tid_at);

  Address entry_point() const { return files_.entry_point; }
  const std::vector<BlindSpot>& blind_spots() const { return blind_spots_; }

  bool IsStillAsleep(const ThreadFacts& /*thread*/) const override { return true; }
  bool MayHaveThread(pid_t /*inner_tid*/) const override { return !lists_every_inner_tid_; }
  std::optional<ThreadSample> SampleWithoutStopping(const ThreadFacts& thread) const override;
  std::optional<ThreadSample> SampleByStopping(const ThreadFacts& /*thread*/,
                                               bool /*has_woken*/) const override {
    return std::nullopt;
  }
  std::unique_ptr<Symbolizer> OpenSymbols(SymbolRequest request) const override;

 private:
  std::vector<Mapping> ReadMappings() const override { return saved_mappings_; }
  void CheckGivenProgram();
  void ConfirmCalls();

  std::map<pid_t, Address> thread_pointers_;
  std::vector<Mapping> saved_mappings_;
  FileSearch files_;
  bool is_whole_;
  bool lists_every_inner_tid_ = false;
  std::vector<BlindSpot> blind_spots_;
};

}  // namespace waitgraph
