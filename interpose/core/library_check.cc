#include "interpose/core/library_check.h"

#include <algorithm>
#include <string_view>

#include "interpose/core/arena.h"
#include "interpose/core/recording.h"
#include "interpose/platform/late.h"
#include "interpose/platform/optional.h"
#include "interpose/platform/symbol_table.h"

namespace waitgraph::shim {
namespace {

// In a mangled name, it follows its length.
std::string_view IdentifierAt(const char* text) {
  size_t size = 0;
  for (; *text >= '0' && *text <= '9'; ++text) size = 10 * size + static_cast<size_t>(*text - '0');
  return {text, size};
}

bool MayTakeOrRelease(const LibraryCheck& library, std::string_view function) {
  const auto has = [&](std::string_view part) { return function.find(part) != function.npos; };
  const bool is_internal =
      has("Slow") || has("Deadlock") || function == "Block" ||
      (library.internal_suffix != nullptr && function.ends_with(library.internal_suffix));
  return !is_internal && (has("lock") || has("Lock") || has("wait") || has("Wait"));
}

}  // namespace

LibraryCheck::State CheckLibrary(LibraryCheck& library) {
  // The caller is about to call into it, so it stays loaded.
  LoadedObject file = FindLateSymbol(library.anchor).library;
  file.way = ForeignMemory::kDirectly;
  bool is_known = file.entry != 0;
  const auto check = [&](const char* name) {
    for (const char* prefix : library.classes) {
      if (prefix == nullptr) continue;
      const char* rest = name;
      for (; *prefix != '\0' && *rest == *prefix; ++prefix) ++rest;
      if (*prefix == '\0' && MayTakeOrRelease(library, IdentifierAt(rest)) && !IsWrapped(name))
        is_known = false;
    }
  };
  if (is_known) SymbolTable(file).ForEachExport(check);
  if (const Recording recording; recording && !is_known) NoteGap(ledger::Gap::kUnknownLibrary);
  const LibraryCheck::State state = is_known ? LibraryCheck::kKnown : LibraryCheck::kPartlyKnown;
  Store(library.state, state);
  return state;
}

void NoteHiddenLifetimes(ledger::Kind kind, bool are_hidden) {
  if (ledger_root == nullptr) return;
  const std::atomic_ref kinds(ledger_root->kinds_with_hidden_lifetimes);
  const uint64_t bit = ledger::BitOfKind(kind);
  if (((kinds.load(std::memory_order_relaxed) & bit) != 0) != are_hidden)
    are_hidden ? kinds.fetch_or(bit) : kinds.fetch_and(~bit);
}

}  // namespace waitgraph::shim
