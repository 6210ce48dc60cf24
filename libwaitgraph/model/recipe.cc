#include "libwaitgraph/model/recipe.h"

#include "libwaitgraph/util/text.h"

namespace waitgraph {

CodePlace PlaceOfFrame(const Frame& frame) {
  constexpr size_t kBuildIdDigits = 6;
  if (!frame.file.empty() && frame.line > 0) return {std::string(BaseName(frame.file)), frame.line};
  return {.file = std::string(BaseName(frame.module)),
          .offset = frame.offset,
          .build_id = frame.build_id.substr(0, kBuildIdDigits)};
}

}  // namespace waitgraph
