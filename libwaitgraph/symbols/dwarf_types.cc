#include "libwaitgraph/symbols/dwarf_types.h"

#include <algorithm>
#include <utility>

#include "libwaitgraph/symbols/dwarf_entries.h"

namespace waitgraph {
namespace {

bool IsTransparent(int tag) {
  return tag == DW_TAG_typedef || tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
         tag == DW_TAG_restrict_type || tag == DW_TAG_atomic_type;
}

Type::Kind KindOfTag(int tag) {
  switch (tag) {
    case DW_TAG_base_type:
    case DW_TAG_enumeration_type:
      return Type::Kind::kNumber;
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
      return Type::Kind::kPointer;
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
      return Type::Kind::kRecord;
    case DW_TAG_union_type:
      return Type::Kind::kUnion;
    case DW_TAG_array_type:
      return Type::Kind::kArray;
    default:
      return Type::Kind::kOther;
  }
}

}  // namespace

class DwarfTypes::Entry final : public Type {
 public:
  Entry(DwarfTypes& all, Dwarf_Die declared, size_t dimension)
      : all_(all), entry_(declared), dimension_(dimension) {
    for (int hop = 0; hop < dwarf::kMaxHops; ++hop) {
      const int tag = dwarf_tag(&entry_);
      if (tag == DW_TAG_typedef) {
        if (alias_.empty()) alias_ = dwarf::OwnName(entry_);
        last_typedef_ = entry_;
      }
      // With -fdebug-types-section, a declaration has the signature of its definition.
      const auto next = dwarf::Referred(entry_, IsTransparent(tag) ? DW_AT_type : DW_AT_signature);
      if (!next) break;
      entry_ = *next;
    }
    kind_ = KindOfTag(dwarf_tag(&entry_));
  }

  Kind kind() const override {
    const auto is_variants = [](Dwarf_Die child) {
      return dwarf_tag(&child) == DW_TAG_variant_part;
    };
    if (kind_ == Kind::kRecord && !std::exchange(has_sought_variants_, true) &&
        std::ranges::any_of(all_.ChildrenOf(entry_), is_variants)) {
      kind_ = Kind::kUnion;
    }
    return kind_;
  }

  const std::string& name() const override {
    if (name_) return *name_;
    name_.emplace();
    if (kind_ == Kind::kPointer || kind_ == Kind::kArray) {
      name_ = (target() != nullptr ? target()->name() : "void") +
              (kind_ == Kind::kPointer ? "*" : "[]");
    } else if (const Dwarf_Die named =
                   dwarf::OwnName(entry_).empty() ? last_typedef_.value_or(entry_) : entry_;
               !dwarf::OwnName(named).empty()) {
      name_ = all_.ScopesOf(dwarf::Referred(named, DW_AT_specification).value_or(named))
                  .append(dwarf::OwnName(named));
    }
    return *name_;
  }

  std::string_view alias() const override { return alias_; }

  uint64_t size() const override {
    if (size_) return *size_;
    size_ = 0;
    if (kind_ == Kind::kPointer) {
      size_ = sizeof(Address);
    } else if (kind_ == Kind::kArray) {
      size_ = target() != nullptr ? Length() * target()->size() : 0;
    } else {
      size_ = dwarf::Constant(Definition(), DW_AT_byte_size).value_or(0);
    }
    return *size_;
  }

  const Type* target() const override {
    if (kind_ == Kind::kArray && dimension_ + 1 < all_.ChildrenOf(entry_).size())
      return &all_.Row(entry_, dimension_ + 1);
    return kind_ == Kind::kPointer || kind_ == Kind::kArray ? all_.TypeOf(entry_) : nullptr;
  }

  const std::vector<Member>& members() const override {
    if (members_) return *members_;
    members_.emplace();
    if (kind_ != Kind::kRecord && kind_ != Kind::kUnion) return *members_;
    for (Dwarf_Die child : all_.ChildrenOf(Definition())) {
      const int tag = dwarf_tag(&child);
      if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
          dwarf_hasattr(&child, DW_AT_declaration) != 0 ||
          dwarf_hasattr(&child, DW_AT_bit_size) != 0) {
        continue;
      }
      const std::optional<Dwarf_Word> offset = dwarf::Constant(child, DW_AT_data_member_location);
      const bool is_computed = !offset && dwarf_hasattr(&child, DW_AT_data_member_location) != 0;
      const Type* type = all_.TypeOf(child);
      if (type == nullptr || is_computed) continue;
      members_->push_back(
          {dwarf::OwnName(child), offset.value_or(0), type, tag == DW_TAG_inheritance});
    }
    return *members_;
  }

 private:
  Dwarf_Die Definition() const {
    if (definition_) return *definition_;
    definition_ = entry_;
    if (kind_ == Kind::kRecord && dwarf_hasattr(&*definition_, DW_AT_declaration) != 0) {
      const auto is_same = [&](Dwarf_Die other) { return all_.At(other).name() == name(); };
      definition_ = all_.units_.FindDefinition(entry_, is_same).value_or(entry_);
    }
    return *definition_;
  }

  uint64_t Length() const {
    const std::vector<Dwarf_Die>& ranges = all_.ChildrenOf(entry_);
    if (dimension_ >= ranges.size()) return 0;
    const std::optional<Dwarf_Word> last = dwarf::Constant(ranges[dimension_], DW_AT_upper_bound);
    return last ? *last + 1 : dwarf::Constant(ranges[dimension_], DW_AT_count).value_or(0);
  }

  DwarfTypes& all_;
  Dwarf_Die entry_;
  size_t dimension_;
  std::string_view alias_;
  std::optional<Dwarf_Die> last_typedef_;
  mutable std::optional<Dwarf_Die> definition_;
  mutable Kind kind_ = Kind::kOther;
  mutable bool has_sought_variants_ = false;
  mutable std::optional<std::string> name_;
  mutable std::optional<uint64_t> size_;
  mutable std::optional<std::vector<Member>> members_;
};

DwarfTypes::DwarfTypes() = default;
DwarfTypes::~DwarfTypes() = default;

const Type* DwarfTypes::TypeOf(Dwarf_Die typed) {
  const std::optional<Dwarf_Die> entry = dwarf::Referred(typed, DW_AT_type);
  return entry ? &At(*entry) : nullptr;
}

const Type& DwarfTypes::At(Dwarf_Die entry) { return Row(entry, 0); }

const Type& DwarfTypes::Row(Dwarf_Die array, size_t dimension) {
  std::vector<std::unique_ptr<Entry>>& rows = entries_[array.addr];
  while (rows.size() <= dimension)
    rows.push_back(std::make_unique<Entry>(*this, array, rows.size()));
  return *rows[dimension];
}

// An entry has no link to its parent, but lies between that and the parent's next sibling.
std::string DwarfTypes::ScopesOf(Dwarf_Die entry) {
  std::string scopes;
  Dwarf_Die scope;
  if (dwarf_diecu(&entry, &scope, nullptr, nullptr) == nullptr) return scopes;
  for (int depth = 0; depth < dwarf::kMaxHops; ++depth) {
    const std::vector<Dwarf_Die>& children = ChildrenOf(scope);
    const auto after = std::ranges::upper_bound(children, entry.addr, {}, &Dwarf_Die::addr);
    if (after == children.begin() || (after - 1)->addr == entry.addr) break;
    scope = *(after - 1);
    const int tag = dwarf_tag(&scope);
    if (tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block) {
      scopes.clear();
    } else if (!dwarf::OwnName(scope).empty()) {
      scopes.append(dwarf::OwnName(scope)).append("::");
    }
  }
  return scopes;
}

const std::vector<Dwarf_Die>& DwarfTypes::ChildrenOf(Dwarf_Die parent) {
  const auto [entry, is_new] = children_.try_emplace(parent.addr);
  if (is_new) entry->second = dwarf::Children(parent);
  return entry->second;
}

}  // namespace waitgraph
