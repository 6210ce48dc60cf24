#include "libwaitgraph/symbols/source_index.h"

#include <dwarf.h>

#include <filesystem>
#include <optional>

#include "libwaitgraph/symbols/debug_info.h"
#include "libwaitgraph/symbols/names.h"

namespace waitgraph {
namespace {

constexpr int kMaxDepth = 256;

template <typename Ranges>
void AddRanges(Dwarf_Die& die, Ranges& ranges) {
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t at = 0; (at = dwarf_ranges(&die, at, &base, &start, &end)) > 0;) {
    // The linker moves code that it has discarded to 0.
    if (start != 0 && start < end) ranges.try_emplace(end, start, die);
  }
}

template <typename Ranges>
std::optional<Dwarf_Die> Find(const Ranges& ranges, Dwarf_Addr pc) {
  const auto found = ranges.upper_bound(pc);
  if (found == ranges.end() || found->second.first > pc) return std::nullopt;
  return found->second.second;
}

const char* StringOf(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  return dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute));
}

Dwarf_Word NumberOf(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  dwarf_formudata(dwarf_attr(&die, name, &attribute), &value);
  return value;
}

// The entry that sits inside the function's class or namespace.
Dwarf_Die DeclarationOf(Dwarf_Die die) {
  for (int hop = 0; hop < 8; ++hop) {
    Dwarf_Attribute link;
    const bool has_link = dwarf_attr(&die, DW_AT_abstract_origin, &link) != nullptr ||
                          dwarf_attr(&die, DW_AT_specification, &link) != nullptr;
    if (Dwarf_Die linked; has_link && dwarf_formref_die(&link, &linked) != nullptr) die = linked;
  }
  return die;
}

// The function, then each call inside it that was inlined at `pc`.
std::vector<Dwarf_Die> InlineChain(Dwarf_Die function, Dwarf_Addr pc) {
  std::vector<Dwarf_Die> chain{function};
  Dwarf_Die child;
  for (int status = dwarf_child(&function, &child); status == 0;) {
    const int tag = dwarf_tag(&child);
    const bool is_scope = tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block;
    if (!is_scope || dwarf_haspc(&child, pc) != 1) {
      status = dwarf_siblingof(&child, &child);
      continue;
    }
    if (tag == DW_TAG_inlined_subroutine) chain.push_back(child);
    status = dwarf_child(&child, &child);
  }
  return chain;
}

std::string FullPath(Dwarf_Die& unit, const char* file) {
  if (file == nullptr) return "";
  const char* directory = StringOf(unit, DW_AT_comp_dir);
  return (std::filesystem::path(directory != nullptr ? directory : "") / file).lexically_normal();
}

}  // namespace

SourceIndex::SourceIndex(Dwarf* dwarf) {
  Dwarf_CU* unit = nullptr;
  Dwarf_Die die;
  while (dwarf_get_units(dwarf, unit, &unit, nullptr, nullptr, &die, nullptr) == 0) {
    AddRanges(die, units_);
  }
}

std::vector<Frame> SourceIndex::FramesAt(Dwarf_Addr pc) {
  std::optional<Dwarf_Die> unit = Find(units_, pc);
  if (!unit) return {};
  Frame frame;
  if (Dwarf_Line* line = dwarf_getsrc_die(&*unit, pc)) {
    frame.file = FullPath(*unit, dwarf_linesrc(line, nullptr, nullptr));
    dwarf_lineno(line, &frame.line);
  }
  // With -gsplit-dwarf the functions are in another file.
  Dwarf_Die entries = *unit;
  uint8_t unit_type = 0;
  Dwarf_Die split;
  dwarf_cu_info(unit->cu, nullptr, &unit_type, nullptr, &split, nullptr, nullptr, nullptr);
  if (unit_type == DW_UT_skeleton && split.addr != nullptr) {
    entries = split;
    FailAsNewDoes(dwarf_cu_getdwarf(split.cu));
  }
  const auto [functions, is_new] = functions_.try_emplace(unit->addr);
  if (is_new) IndexFunctions(&entries, functions->second, 0);
  const std::optional<Dwarf_Die> function = Find(functions->second, pc);
  if (!function) return {frame};

  Dwarf_Files* files = nullptr;
  dwarf_getsrcfiles(&entries, &files, nullptr);
  std::vector<Frame> frames;
  for (std::vector<Dwarf_Die> chain = InlineChain(*function, pc); !chain.empty();
       chain.pop_back()) {
    Dwarf_Die& scope = chain.back();
    frame.function = NameOf(scope);
    frame.is_inlined = chain.size() > 1;
    frames.push_back(frame);
    frame.file =
        FullPath(*unit, dwarf_filesrc(files, NumberOf(scope, DW_AT_call_file), nullptr, nullptr));
    frame.line = static_cast<int32_t>(NumberOf(scope, DW_AT_call_line));
  }
  return frames;
}

std::optional<Dwarf_Die> SourceIndex::FunctionAt(Dwarf_Addr pc) {
  const std::optional<Dwarf_Die> unit = Find(units_, pc);
  if (!unit) return std::nullopt;
  if (!functions_.contains(unit->addr)) FramesAt(pc);
  return Find(functions_[unit->addr], pc);
}

void SourceIndex::IndexFunctions(Dwarf_Die* parent, Ranges& functions, int depth) {
  Dwarf_Die child;
  if (depth > kMaxDepth || dwarf_child(parent, &child) != 0) return;
  do {
    switch (dwarf_tag(&child)) {
      case DW_TAG_subprogram:
        AddRanges(child, functions);
        [[fallthrough]];
      case DW_TAG_namespace:
      case DW_TAG_class_type:
      case DW_TAG_structure_type:
      case DW_TAG_union_type:
      case DW_TAG_lexical_block:
        if (depth > 0) parents_.emplace(child.addr, *parent);
        IndexFunctions(&child, functions, depth + 1);
        break;
      default:
        break;
    }
  } while (dwarf_siblingof(&child, &child) == 0);
}

std::string SourceIndex::NameOf(Dwarf_Die function) const {
  std::string name;
  Dwarf_Die scope = function;
  for (int depth = 0; depth < kMaxDepth; ++depth) {
    const int tag = dwarf_tag(&scope);
    const bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
    const char* linkage_name = is_function ? StringOf(scope, DW_AT_linkage_name) : nullptr;
    if (linkage_name != nullptr && IsRustSymbol(linkage_name)) linkage_name = nullptr;
    const char* own = linkage_name != nullptr ? linkage_name : StringOf(scope, DW_AT_name);
    std::string part = linkage_name != nullptr ? Demangle(own) : own != nullptr ? own : "";
    if (part.empty() && name == "operator()") name = "{lambda}";
    if (!part.empty()) name = name.empty() ? part : part.append("::").append(name);
    const auto parent = parents_.find(DeclarationOf(scope).addr);
    if (linkage_name != nullptr || parent == parents_.end()) break;
    scope = parent->second;
  }
  return name;
}

}  // namespace waitgraph
