#include "libwaitgraph/runtimes/call_stack.h"

#include <algorithm>

#include "libwaitgraph/symbols/names.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

bool IsInstalledLibrary(std::string_view path) {
  return MatchesAny({"/lib*", "/usr/lib*", "/usr/local/lib*"}, path) &&
         Contains(BaseName(path), ".so");
}

}  // namespace

bool CallStack::Entry::Matches(const std::vector<Pattern>& patterns) const {
  return MatchesAny(patterns, function) || MatchesAny(patterns, module);
}

void CallStack::Add(const Frame& frame) {
  row_.reset();
  const bool is_foundation = runtimes_->IsFoundation(frame.module);
  frames_.push_back(
      {.function = WithoutArguments(WithoutReturnType(frame.function)),
       .module = std::string(BaseName(frame.module)),
       .is_foundation = is_foundation,
       .is_neutral = is_foundation || runtimes_->IsLibraryFrame({frame.function, frame.file}),
       .is_installed = IsInstalledLibrary(frame.module)});
}

bool CallStack::EndsInUsersCode() const {
  if (frames_.empty() || frames_.back().is_neutral || frames_.back().is_installed) return false;
  return std::ranges::none_of(
      tables_, [&](const CallTable* table) { return frames_.back().Matches(table->own); });
}

size_t CallStack::DepthOf(const CallTable& library) const {
  const auto foreign = std::ranges::find_if(
      frames_, [&](const Entry& it) { return !it.is_neutral && !it.Matches(library.own); });
  return static_cast<size_t>(foreign - frames_.begin());
}

size_t CallStack::Find(const std::vector<Pattern>& patterns) const {
  const auto found =
      std::ranges::find_if(frames_, [&](const Entry& it) { return it.Matches(patterns); });
  return static_cast<size_t>(found - frames_.begin());
}

std::optional<CallStack::Row> CallStack::FindRow() const {
  if (!row_) row_ = SearchForRow();
  return *row_;
}

std::optional<CallStack::Row> CallStack::SearchForRow() const {
  std::optional<Row> row;
  size_t position = frames_.size();
  for (const CallTable* table : tables_) {
    const size_t depth = DepthOf(*table);
    for (const LibraryCall& call : table->calls) {
      const size_t at = Find(call.functions);
      if (at >= std::min(depth, position) || (!call.through.empty() && Find(call.through) >= at))
        continue;
      position = at;
      row = Row{table, &call, frames_[at].function};
    }
  }
  if (!row) return row;
  const size_t depth = DepthOf(*row->table);
  for (; position < depth && depth < frames_.size(); ++position) {
    const Entry& outer = frames_[position];
    if (!outer.function.empty() && outer.Matches(row->table->own)) row->function = outer.function;
  }
  return row;
}

std::string CallStack::PublicFunction() const {
  std::string function;
  for (const Entry& frame : frames_) {
    if (frame.is_foundation) continue;
    // The program's own start-up code is under the main thread, whoever runs that.
    if (!frame.is_installed) return frame.function == "_start" ? "" : function;
    function = frame.function;
  }
  return "";
}

bool CallStack::Has(const std::vector<Pattern>& patterns) const {
  return Find(patterns) < frames_.size();
}

bool CallStack::HasUsersCode(const CallTable& library) const {
  return DepthOf(library) < frames_.size();
}

bool CallStack::IsBlockedIn(const CallTable& library, const std::vector<Pattern>& patterns) const {
  return Find(patterns) < DepthOf(library);
}

bool CallStack::IsCalledBack(const CallTable& library, const std::vector<Pattern>& callers) const {
  return std::ranges::any_of(std::span(frames_).subspan(DepthOf(library)),
                             [&](const Entry& it) { return it.Matches(callers); });
}

bool CallStack::WasStartedBy(const CallTable& library) const {
  const auto routine = std::find_if(frames_.rbegin(), frames_.rend(), [&](const Entry& it) {
    return !it.is_neutral || it.Matches(library.own);
  });
  return routine != frames_.rend() && routine->Matches(library.own);
}

}  // namespace waitgraph
