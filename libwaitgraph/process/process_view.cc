#include "libwaitgraph/process/process_view.h"

#include <algorithm>
#include <cstring>

namespace waitgraph {

BlindSpot UnreadableFile(const ProcessFacts& process, std::string file, int error) {
  return {.kind = BlindSpotKind::kUnreadableProcFile,
          .name = process.name,
          .pid = process.pid,
          .path = std::move(file),
          .detail = std::strerror(error)};
}

std::string_view WithoutDeletedMark(std::string_view path) {
  constexpr std::string_view kDeleted = " (deleted)";
  return path.substr(0, path.size() - (path.ends_with(kDeleted) ? kDeleted.size() : 0));
}

const std::vector<Mapping>& ProcessView::mappings() const {
  if (!mappings_) mappings_ = ReadMappings();
  return *mappings_;
}

const Mapping* ProcessView::MappingAt(Address address) const {
  const auto found = std::ranges::upper_bound(mappings(), address, {}, &Mapping::end);
  return found != mappings().end() && found->start <= address ? &*found : nullptr;
}

}  // namespace waitgraph
