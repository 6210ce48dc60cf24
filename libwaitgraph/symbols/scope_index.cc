#include "libwaitgraph/symbols/scope_index.h"

#include <algorithm>

#include "libwaitgraph/platform/call_decoding.h"
#include "libwaitgraph/symbols/dwarf_entries.h"

namespace waitgraph::dwarf {
namespace {

bool IsBlock(Dwarf_Die entry) {
  return Tag(entry) == DW_TAG_lexical_block || Tag(entry) == DW_TAG_inlined_subroutine;
}

std::vector<Dwarf_Die> VariablesDirectlyIn(Dwarf_Die block) {
  std::vector<Dwarf_Die> variables;
  for (Dwarf_Die child : Children(block)) {
    if (Tag(child) == DW_TAG_GNU_formal_parameter_pack) {
      std::ranges::copy(Children(child), std::back_inserter(variables));
    } else if ((Tag(child) == DW_TAG_variable || Tag(child) == DW_TAG_formal_parameter) &&
               dwarf_hasattr(&child, DW_AT_declaration) == 0) {
      variables.push_back(child);
    }
  }
  return variables;
}

// An inlined copy may leave out what is optimised out, and list the rest in any order.
std::vector<Dwarf_Die> VariablesAsDeclared(Dwarf_Die block) {
  std::vector<Dwarf_Die> own = VariablesDirectlyIn(block);
  const std::optional<Dwarf_Die> origin = Referred(block, DW_AT_abstract_origin);
  if (!origin) return own;
  std::vector<Dwarf_Die> variables = VariablesDirectlyIn(*origin);
  for (const Dwarf_Die& copy : own) {
    const void* original = Referred(copy, DW_AT_abstract_origin).value_or(copy).addr;
    const auto place = std::ranges::find(variables, original, &Dwarf_Die::addr);
    if (place != variables.end()) {
      *place = copy;
    } else {
      variables.push_back(copy);
    }
  }
  return variables;
}

// By the address that each returns to.
void IndexCallSites(Dwarf_Die block, int depth, std::map<Dwarf_Addr, Dwarf_Die>& sites) {
  for (Dwarf_Die child : Children(block)) {
    if (IsBlock(child) && depth < kMaxHops) IndexCallSites(child, depth + 1, sites);
    if (Tag(child) != DW_TAG_call_site && Tag(child) != DW_TAG_GNU_call_site) continue;
    const unsigned name = Tag(child) == DW_TAG_call_site ? DW_AT_call_return_pc : DW_AT_low_pc;
    Dwarf_Attribute attribute;
    Dwarf_Addr after = 0;
    if (dwarf_formaddr(dwarf_attr(&child, name, &attribute), &after) == 0)
      sites.emplace(after, child);
  }
}

}  // namespace

std::vector<std::pair<Dwarf_Addr, Dwarf_Addr>> ScopeIndex::RangesOf(Dwarf_Die scope) {
  std::vector<std::pair<Dwarf_Addr, Dwarf_Addr>> ranges;
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t at = 0; (at = dwarf_ranges(&scope, at, &base, &start, &end)) > 0;) {
    if (start < end) ranges.emplace_back(start, end);
  }
  return ranges;
}

const Place& ScopeIndex::PlaceAt(Address pc) {
  const auto [entry, is_new] = places_.try_emplace(pc);
  Place& place = entry->second;
  const std::optional<FunctionEntry> function = is_new ? find_function_(pc) : std::nullopt;
  if (!function) return place;
  place.function = *function;
  for (Dwarf_Die block = function->entry;;) {
    if (Tag(block) != DW_TAG_lexical_block) place.scopes.push_back({block});
    AddVariables(block, place.scopes.back());
    const std::vector<Dwarf_Die> children = Children(block);
    const auto inner = std::ranges::find_if(children, [&](Dwarf_Die child) {
      return IsBlock(child) && dwarf_haspc(&child, Raw(pc) - function->bias) == 1;
    });
    if (inner == children.end()) return place;
    block = *inner;
  }
}

void ScopeIndex::AddVariables(Dwarf_Die block, Scope& scope) {
  for (const Dwarf_Die& entry : VariablesAsDeclared(block)) {
    const Type* type = types_.TypeOf(entry);
    if (type == nullptr) continue;
    const auto line = static_cast<int32_t>(Constant(entry, DW_AT_decl_line).value_or(0));
    scope.variables.push_back(
        {entry, {OwnName(entry), type, Tag(entry) == DW_TAG_formal_parameter, line}});
  }
}

const std::vector<CallInCode>& ScopeIndex::CallsIn(Address pc, size_t depth, const Memory& memory) {
  const Place& place = PlaceAt(pc);
  const Dwarf_Die scope = place.scopes.at(depth).entry;
  const Dwarf_Addr bias = place.function.bias;
  const auto [entry, is_new] = calls_.try_emplace(scope.addr);
  std::vector<CallInCode>& calls = entry->second;
  if (!is_new) return calls;
  AddInlinedCalls(scope, bias, 0, calls);
  std::map<Dwarf_Addr, Dwarf_Addr> inlined_starts;  // By their ends.
  for (const CallInCode& call : calls) {
    for (const auto& [start, end] : RangesOf(call.inlined))
      inlined_starts[end + bias] = start + bias;
  }
  for (const auto& [start, end] : RangesOf(scope)) {
    const Address first{start + bias};
    for (const PossibleCall& call :
         PossibleCallsIn(symbolizer_.conventions(), CodeAt(first, end - start), first)) {
      const auto inlined = inlined_starts.upper_bound(Raw(call.pc));
      if (inlined != inlined_starts.end() && inlined->second <= Raw(call.pc)) continue;
      if (call.is_jump || symbolizer_.ModuleAt(call.target) != symbolizer_.ModuleAt(first))
        continue;
      const std::optional<Address> target =
          call.is_through_slot ? memory.Read<Address>(call.target) : call.target;
      if (const auto callee = target ? FunctionCalledAt(*target, memory) : std::nullopt) {
        calls.push_back({call.pc, *callee});
      } else if (const auto slot = SlotOfStub(symbolizer_.conventions(),
                                              CodeAt(call.target, kStubSize), call.target)) {
        calls.push_back({.pc = call.pc, .import = symbolizer_.ImportAt(*slot)});
      }
    }
  }
  return calls;
}

void ScopeIndex::AddInlinedCalls(Dwarf_Die block, Dwarf_Addr bias, int depth,
                                 std::vector<CallInCode>& calls) {
  for (const Dwarf_Die& child : Children(block)) {
    if (Tag(child) == DW_TAG_lexical_block && depth < kMaxHops)
      AddInlinedCalls(child, bias, depth + 1, calls);
    if (Tag(child) != DW_TAG_inlined_subroutine) continue;
    const auto ranges = RangesOf(child);
    if (!ranges.empty()) calls.push_back({Address{ranges.front().first + bias}, {}, child});
  }
}

std::span<const uint8_t> ScopeIndex::CodeAt(Address start, uint64_t size) {
  const std::string_view bytes = symbolizer_.ConstantsAt(start).substr(0, size);
  return {reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()};
}

std::optional<Address> ScopeIndex::FunctionCalledAt(Address target, const Memory& memory) {
  const auto starts_function = [&](Address address) {
    const auto [start, size] = symbolizer_.FunctionAround(address);
    return size != 0 && start == address;
  };
  if (starts_function(target)) return target;
  const std::optional<Address> slot =
      SlotOfStub(symbolizer_.conventions(), CodeAt(target, kStubSize), target);
  const std::optional<Address> bound = slot ? memory.Read<Address>(*slot) : std::nullopt;
  return bound && starts_function(*bound) ? bound : std::nullopt;
}

std::optional<Dwarf_Die> ScopeIndex::CallSiteAt(Address pc) {
  const Place& place = PlaceAt(pc);
  if (place.scopes.empty()) return std::nullopt;
  const auto [entry, is_new] = call_sites_.try_emplace(place.function.entry.addr);
  if (is_new) IndexCallSites(place.function.entry, 0, entry->second);
  const auto site = entry->second.find(Raw(pc) + 1 - place.function.bias);
  return site != entry->second.end() ? std::optional(site->second) : std::nullopt;
}

}  // namespace waitgraph::dwarf
