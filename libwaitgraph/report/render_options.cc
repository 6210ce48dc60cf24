#include "libwaitgraph/report/render_options.h"

#include <unistd.h>

#include <cstdlib>
#include <string_view>

namespace waitgraph {

RenderOptions ForStream(RenderOptions options, int fd) {
  const char* refusal = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  options.colour = isatty(fd) != 0 && (refusal == nullptr || *refusal == '\0') &&
                   terminal != nullptr && std::string_view(terminal) != "dumb";
  options.hides_hints = !options.strict;
  return options;
}

}  // namespace waitgraph
