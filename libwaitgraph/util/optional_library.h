// A library that is loaded only when an option asks for it, so that a host may lack it.
#pragma once

#include <absl/status/statusor.h>

#include <initializer_list>
#include <string_view>

namespace waitgraph {

class OptionalLibrary {
 public:
  // Loads the first of `files` that there is, for good. `advice` ends the error.
  OptionalLibrary(std::initializer_list<const char*> files, std::string_view advice);

  // Null unless `status` is fine afterwards.
  void* Find(const char* function);

  const absl::Status& status() const { return status_; }

 private:
  void NoteFailure();

  std::string_view advice_;
  void* handle_ = nullptr;
  absl::Status status_;
};

}  // namespace waitgraph

// A member that points to the function of that name, in a struct whose first member is `library`.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define WAITGRAPH_IMPORT(name) \
  decltype(&::name) name = reinterpret_cast<decltype(&::name)>(library.Find(#name))
// NOLINTEND(bugprone-macro-parentheses)
