#include "libwaitgraph/util/optional_library.h"

#include <dlfcn.h>
#include <fmt/format.h>

namespace waitgraph {

OptionalLibrary::OptionalLibrary(std::initializer_list<const char*> files, std::string_view advice)
    : advice_(advice) {
  for (const char* file : files) {
    handle_ = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (handle_ != nullptr) {
      status_ = absl::OkStatus();
      return;
    }
    NoteFailure();
  }
}

void* OptionalLibrary::Find(const char* function) {
  void* address = handle_ != nullptr ? dlsym(handle_, function) : nullptr;
  if (address == nullptr) NoteFailure();
  return address;
}

void OptionalLibrary::NoteFailure() {
  const char* reason = dlerror();
  if (status_.ok()) status_ = absl::FailedPreconditionError(fmt::format("{}; {}", reason, advice_));
}

}  // namespace waitgraph
