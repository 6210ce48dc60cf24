#include "libwaitgraph/symbols/line_code.h"

#include <algorithm>

#include "libwaitgraph/symbols/debug_info.h"
#include "libwaitgraph/symbols/dwarf_entries.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

bool IsFileNamed(const char* path, std::string_view file) {
  return path != nullptr && BaseName(path) == file;
}

// For each of the unit's files, whether it has that name.
std::vector<bool> MatchFiles(Dwarf_Die unit, std::string_view file) {
  Dwarf_Files* files = nullptr;
  size_t count = 0;
  if (dwarf_getsrcfiles(&unit, &files, &count) != 0) return {};
  std::vector<bool> matches(count);
  for (size_t i = 0; i < count; ++i)
    matches[i] = IsFileNamed(dwarf_filesrc(files, i, nullptr, nullptr), file);
  return matches;
}

void AddLineRows(Dwarf_Die unit, std::string_view file, CodeByLine& code) {
  Dwarf_Lines* rows = nullptr;
  size_t count = 0;
  if (dwarf_getsrclines(&unit, &rows, &count) != 0) return;
  for (size_t i = 0; i + 1 < count; ++i) {
    Dwarf_Line* row = dwarf_onesrcline(rows, i);
    CodeRange range;
    bool is_end = false;
    int line = 0;
    dwarf_lineaddr(row, &range.begin);
    dwarf_lineaddr(dwarf_onesrcline(rows, i + 1), &range.end);
    dwarf_lineendsequence(row, &is_end);
    dwarf_lineno(row, &line);
    if (!is_end && range.begin < range.end &&
        IsFileNamed(dwarf_linesrc(row, nullptr, nullptr), file))
      code[line].push_back(range);
  }
}

void AddInlinedCalls(Dwarf_Die parent, const std::vector<bool>& is_wanted, CodeByLine& code,
                     int depth) {
  constexpr int kDeepestScope = 256;
  if (depth > kDeepestScope) return;
  for (Dwarf_Die& child : dwarf::Children(parent)) {
    AddInlinedCalls(child, is_wanted, code, depth + 1);
    if (dwarf::Tag(child) != DW_TAG_inlined_subroutine) continue;
    const Dwarf_Word file = dwarf::Constant(child, DW_AT_call_file).value_or(is_wanted.size());
    if (file >= is_wanted.size() || !is_wanted[file]) continue;
    const auto line = static_cast<int32_t>(dwarf::Constant(child, DW_AT_call_line).value_or(0));
    Dwarf_Addr base = 0;
    CodeRange range;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(&child, at, &base, &range.begin, &range.end)) > 0;) {
      if (range.begin < range.end) code[line].push_back(range);
    }
  }
}

}  // namespace

CodeByLine ReadCodeOfFile(Dwarf* dwarf, std::string_view file) {
  CodeByLine code;
  Dwarf_CU* unit = nullptr;
  uint8_t type = 0;
  Dwarf_Die top;
  Dwarf_Die split;
  while (dwarf_get_units(dwarf, unit, &unit, nullptr, &type, &top, &split) == 0) {
    const std::vector<bool> is_wanted = MatchFiles(top, file);
    if (std::ranges::count(is_wanted, true) == 0) continue;
    AddLineRows(top, file, code);
    // With -gsplit-dwarf the functions are in another file.
    const bool is_split = type == DW_UT_skeleton && split.addr != nullptr;
    if (is_split) FailAsNewDoes(dwarf_cu_getdwarf(split.cu));
    AddInlinedCalls(is_split ? split : top, is_wanted, code, 0);
  }
  return code;
}

}  // namespace waitgraph
