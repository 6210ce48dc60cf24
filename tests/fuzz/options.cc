// WAITGRAPH_OPTIONS, and the URLs in it. The options that read a file have fuzzers of their own.
#include "cli/option_table.h"
#include "libwaitgraph/util/text.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace waitgraph;  // NOLINT(google-build-using-namespace)
  const std::string_view text(data, size);
  if (Contains(text, "suppressions") || Contains(text, "baseline")) return 0;
  ParsePreloadOptions(text).IgnoreError();
  ParseRedisUrl(text).IgnoreError();
  return 0;
}
