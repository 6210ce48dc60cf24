// Whether the shim wraps every function by which a library takes or releases its locks. With only
// some wrapped, it would see holds that never end, or releases of what nobody took.
#pragma once

#include <array>
#include <cstdint>

#include "interpose/abi/ledger.h"
#include "interpose/platform/atomics.h"

namespace waitgraph::shim {

struct LibraryCheck {
  enum State : uint8_t { kUnchecked, kKnown, kPartlyKnown };

  const char* anchor;                     // A function that finds the library.
  std::array<const char*, 3> classes;     // How the symbols of their functions start.
  const char* internal_suffix = nullptr;  // Of functions that only wrapped ones call.
  bool hides_lifetimes = false;           // Its locks are destroyed by inline code.
  State state = kUnchecked;
};

// Reads the library's exports, and notes a gap if it is only partly known.
LibraryCheck::State CheckLibrary(LibraryCheck& library);

// Tells the ledger whether two locks of this kind at one address may look like one.
void NoteHiddenLifetimes(ledger::Kind kind, bool are_hidden = true);

WG_INLINE bool IsPartlyKnown(LibraryCheck& library) {
  const LibraryCheck::State state = Load(library.state);
  if (state == LibraryCheck::kKnown) [[likely]]
    return false;
  return (state == LibraryCheck::kUnchecked ? CheckLibrary(library) : state) ==
         LibraryCheck::kPartlyKnown;
}

}  // namespace waitgraph::shim
