// A process that is not looked into, because its ledger says enough or because it is gone.
#pragma once

#include "libwaitgraph/process/loaded_files.h"
#include "libwaitgraph/process/process_view.h"

namespace waitgraph {

// Every answer is the one that claims least.
class UnreadProcess final : public ProcessView {
 public:
  using ProcessView::ProcessView;

  bool IsStillAsleep(const ThreadFacts& /*thread*/) const override { return false; }
  bool MayHaveThread(pid_t /*inner_tid*/) const override { return true; }

  std::optional<ThreadSample> SampleWithoutStopping(const ThreadFacts& /*thread*/) const override {
    return std::nullopt;
  }
  std::optional<ThreadSample> SampleByStopping(const ThreadFacts& /*thread*/,
                                               bool /*has_woken*/) const override {
    return std::nullopt;
  }

  std::unique_ptr<Symbolizer> OpenSymbols(SymbolRequest request) const override {
    return OpenLoadedFiles(*this, {}, std::move(request));
  }

 private:
  std::vector<Mapping> ReadMappings() const override { return {}; }
};

}  // namespace waitgraph
