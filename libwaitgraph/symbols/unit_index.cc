#include "libwaitgraph/symbols/unit_index.h"

#include <dwarf.h>

#include "libwaitgraph/symbols/debug_info.h"
#include "libwaitgraph/symbols/dwarf_entries.h"

namespace waitgraph {
namespace {

constexpr size_t kMaxEntriesRead = 500'000;  // Some tens of milliseconds.
constexpr int kMaxScopeDepth = 32;

std::optional<Dwarf_Addr> StaticAddressOf(Dwarf_Die variable) {
  Dwarf_Attribute location;
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  if (dwarf_attr(&variable, DW_AT_location, &location) == nullptr ||
      dwarf_getlocation(&location, &operations, &count) != 0 || count != 1) {
    return std::nullopt;
  }
  Dwarf_Addr address = operations->atom == DW_OP_addr ? operations->number : 0;
  if (operations->atom == DW_OP_addrx || operations->atom == DW_OP_GNU_addr_index) {
    Dwarf_Attribute indexed;
    if (dwarf_getlocation_attr(&location, operations, &indexed) == 0)
      dwarf_formaddr(&indexed, &address);
  }
  return address != 0 ? std::optional(address) : std::nullopt;
}

}  // namespace

const std::vector<UnitIndex::Global>& UnitIndex::GlobalsBeside(Dwarf_Die entry) {
  const auto [unit, is_new] = units_.try_emplace(entry.cu);
  if (Dwarf_Die root; is_new && dwarf_diecu(&entry, &root, nullptr, nullptr) != nullptr) {
    // A split unit's other half is its skeleton, which is in the module's own file.
    uint8_t type = 0;
    Dwarf_Die skeleton{};
    dwarf_cu_info(root.cu, nullptr, &type, nullptr, &skeleton, nullptr, nullptr, nullptr);
    module_ = dwarf_cu_getdwarf(type == DW_UT_split_compile ? skeleton.cu : root.cu);
    Index(root, unit->second, 0);
  }
  return unit->second;
}

std::optional<Dwarf_Die> UnitIndex::FindGlobal(Dwarf* dwarf, Dwarf_Addr address,
                                               std::string_view symbol) {
  do {
    if (const auto found = defined_.find({dwarf, address}); found != defined_.end())
      return found->second;
  } while (IndexNextUnit(dwarf));
  const auto found = declared_.find({dwarf, symbol});
  return found != declared_.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<Dwarf_Die> UnitIndex::FindDefinition(Dwarf_Die declaration,
                                                   const std::function<bool(Dwarf_Die)>& is_same) {
  const std::string_view name = dwarf::OwnName(declaration);
  do {
    for (auto [each, last] = classes_.equal_range(name); each != last; ++each) {
      if (is_same(each->second)) return each->second;
    }
  } while (IndexNextUnit(dwarf_cu_getdwarf(declaration.cu)));
  return std::nullopt;
}

void UnitIndex::Index(Dwarf_Die parent, std::vector<Global>& globals, int depth) {
  Dwarf_Die child;
  for (int status = depth < kMaxScopeDepth ? dwarf_child(&parent, &child) : 1; status == 0;
       status = dwarf_siblingof(&child, &child)) {
    ++entries_read_;
    switch (dwarf_tag(&child)) {
      case DW_TAG_variable:
        AddVariable(child, globals);
        break;
      case DW_TAG_class_type:
      case DW_TAG_structure_type:
        if (dwarf_hasattr(&child, DW_AT_byte_size) != 0)
          classes_.emplace(dwarf::OwnName(child), child);
        Index(child, globals, depth + 1);
        break;
      case DW_TAG_namespace:
        if (dwarf::OwnName(child) != "std") Index(child, globals, depth + 1);
        break;
      case DW_TAG_subprogram:
      case DW_TAG_lexical_block:
        if (dwarf_hasattr(&child, DW_AT_declaration) == 0) Index(child, globals, depth + 1);
        break;
      default:
        break;
    }
  }
}

void UnitIndex::AddVariable(Dwarf_Die variable, std::vector<Global>& globals) {
  if (const std::optional<Dwarf_Addr> address = StaticAddressOf(variable)) {
    globals.push_back({variable, address});
    defined_.try_emplace({module_, *address}, variable);
  } else if (dwarf_hasattr(&variable, DW_AT_declaration) != 0) {
    globals.push_back({variable, std::nullopt});
    const std::string_view symbol = dwarf::Text(variable, DW_AT_linkage_name);
    declared_.try_emplace({module_, symbol.empty() ? dwarf::OwnName(variable) : symbol}, variable);
  }
}

bool UnitIndex::IndexNextUnit(Dwarf* dwarf) {
  Progress& progress = progress_[dwarf];
  uint8_t type = 0;
  Dwarf_Die root;
  Dwarf_Die split;
  progress.is_done =
      progress.is_done || entries_read_ > kMaxEntriesRead ||
      dwarf_get_units(dwarf, progress.last, &progress.last, nullptr, &type, &root, &split) != 0;
  if (progress.is_done) return false;
  const bool is_split = type == DW_UT_skeleton && split.addr != nullptr;
  if (is_split) FailAsNewDoes(dwarf_cu_getdwarf(split.cu));
  if (root.addr != nullptr) GlobalsBeside(is_split ? split : root);
  return true;
}

}  // namespace waitgraph
