#include "libwaitgraph/runtimes/cpython/objects.h"

#include <algorithm>
#include <cstring>

namespace waitgraph::cpython {
namespace {

constexpr uint64_t kHasInlineValues = 1 << 2;
constexpr uint64_t kHasManagedDict = 1 << 4;
constexpr uint64_t kIsTuple = 1 << 26;
constexpr uint64_t kIsBytes = 1 << 27;
constexpr uint64_t kIsString = 1 << 28;
constexpr uint64_t kIsDict = 1 << 29;

constexpr uint64_t kMaxItems = 1 << 16;

// From 3.13, PyDictValues starts with these.
struct ValuesHeader {
  uint8_t capacity;
  uint8_t size;
  uint8_t is_embedded;
  uint8_t is_valid;
  uint32_t padding;
};

// PyDictKeysObject. Its hash table follows, and then its entries.
struct KeysHeader {
  uint64_t references;
  uint8_t log2_size;
  uint8_t log2_table_bytes;
  uint8_t has_only_strings;
  uint32_t version;
  uint64_t usable;
  uint64_t entries;
};

void AppendUtf8(std::string& text, uint32_t letter) {
  if (letter > 0x10ffff || (letter >= 0xd800 && letter < 0xe000)) letter = '?';
  constexpr std::array<uint32_t, 4> kLeads = {0, 0xc0, 0xe0, 0xf0};
  size_t more = 0;
  for (const uint32_t limit : {0x80U, 0x800U, 0x10000U}) more += letter >= limit ? 1 : 0;
  text += static_cast<char>(kLeads.at(more) | letter >> (6 * more));
  while (more-- > 0) text += static_cast<char>(0x80 | (letter >> (6 * more) & 63));
}

std::string ReadBytes(const Memory& memory, Address address, size_t size) {
  const std::vector<char> bytes = memory.ReadArray<char>(address, size);
  return {bytes.begin(), bytes.end()};
}

}  // namespace

std::string ReadConstant(const Scene& scene, Address address, size_t size) {
  std::string bytes = ReadBytes(scene.memory, address, size);
  if (bytes.size() == size || address == Address{}) return bytes;
  return bytes.append(scene.symbols().ConstantsAt(address + bytes.size()), 0, size - bytes.size());
}

std::string Objects::CString(Address address) const {
  constexpr size_t kLongestName = 128;
  const std::string bytes = ReadConstant(scene_, address, kLongestName);
  const size_t end = bytes.find('\0');
  return end != std::string::npos ? bytes.substr(0, end) : "";
}

const Objects::Type& Objects::TypeAt(Address type) {
  constexpr uint64_t kIsType = uint64_t{1} << 31;
  const auto [entry, is_new] = types_.try_emplace(type);
  if (is_new && (Raw(Pointer(Pointer(type + kObType) + kTpFlags)) & kIsType) != 0) {
    entry->second = {CString(Pointer(type + kTpName)), Raw(Pointer(type + kTpFlags)),
                     Pointer(type + kTpBase)};
  }
  return entry->second;
}

// One that was freed keeps its type, but the allocator has put null or a pointer in place of its
// count of references. 3.14 has flags in the top 16 bits.
const Objects::Type& Objects::TypeOf(Address object) {
  const auto header = scene_.memory.Read<std::array<uint64_t, 2>>(object);
  const bool is_alive = header && static_cast<uint32_t>(header->front()) != 0 &&
                        (header->front() >> 32 & 0xffff) == 0;
  return TypeAt(is_alive ? Address{header->back()} : Address{});
}

std::string Objects::TypeName(Address object) { return TypeOf(object).name; }

bool Objects::IsA(Address object, std::string_view type_name) {
  constexpr int kMaxBases = 16;
  const Type* type = &TypeOf(object);
  for (int i = 0; i < kMaxBases && !type->name.empty(); ++i, type = &TypeAt(type->base)) {
    if (type->name == type_name) return true;
  }
  return false;
}

std::string Objects::Text(Address string) {
  constexpr uint64_t kLongestText = 4096;
  constexpr uint8_t kCompact = 1 << 5;
  constexpr uint8_t kAscii = 1 << 6;
  if ((TypeOf(string).flags & kIsString) == 0) return "";
  const uint8_t state = scene_.memory.Read<uint8_t>(string + kStringState).value_or(0);
  const uint64_t length = Raw(Pointer(string + kObSize));
  const size_t width = state >> 2 & 7;
  if ((state & kCompact) == 0 || length > kLongestText || width == 0 || width > 4) return "";
  const uint64_t data = (state & kAscii) != 0 ? layout_.ascii_data : layout_.unicode_data;
  const std::string units = ReadBytes(scene_.memory, string + data, length * width);
  if (units.size() != length * width) return "";
  std::string text;
  for (size_t at = 0; at < units.size(); at += width) {
    uint32_t letter = 0;
    std::memcpy(&letter, &units[at], width);
    AppendUtf8(text, letter);
  }
  return text;
}

std::string Objects::Bytes(Address bytes) {
  constexpr uint64_t kLargest = 1 << 22;
  const uint64_t size = Raw(Pointer(bytes + kObSize));
  if ((TypeOf(bytes).flags & kIsBytes) == 0 || size > kLargest) return "";
  std::string contents = ReadBytes(scene_.memory, bytes + kBytesData, size);
  return contents.size() == size ? contents : "";
}

std::vector<Address> Objects::Items(Address tuple) {
  const uint64_t size = Raw(Pointer(tuple + kObSize));
  if ((TypeOf(tuple).flags & kIsTuple) == 0 || size > kMaxItems) return {};
  return scene_.memory.ReadArray<Address>(tuple + layout_.tuple_items, size);
}

// `values` is null where they are among the keys.
std::vector<Objects::Entry> Objects::ReadEntries(Address keys, Address values) const {
  const Memory& memory = scene_.memory;
  const std::optional<KeysHeader> header = memory.Read<KeysHeader>(keys);
  if (!header || header->has_only_strings == 0 || header->entries > kMaxItems ||
      header->log2_table_bytes >= 32) {
    return {};
  }
  std::vector<Entry> entries = memory.ReadArray<Entry>(
      keys + sizeof(KeysHeader) + (uint64_t{1} << header->log2_table_bytes), header->entries);
  if (values == Address{}) return entries;
  size_t count = entries.size();
  if (layout_.values == Values::kInline) {
    count = std::min<size_t>(count, memory.Read<uint8_t>(values).value_or(0));
    values = values + sizeof(ValuesHeader);
  }
  const std::vector<Address> own = memory.ReadArray<Address>(values, count);
  entries.resize(own.size());
  for (size_t i = 0; i < own.size(); ++i) entries[i].value = own[i];
  return entries;
}

std::vector<Objects::Entry> Objects::Entries(Address dict) {
  if ((TypeOf(dict).flags & kIsDict) == 0) return {};
  return ReadEntries(Pointer(dict + kDictKeys), Pointer(dict + kDictValues));
}

// Null if it has a dict instead.
Address Objects::SeparateValues(Address instance) {
  if (layout_.values == Values::kPointerBeforeDict)
    return Pointer(instance - kManagedDictBefore - sizeof(Address));
  if (layout_.values == Values::kTaggedInPlaceOfDict) {
    const Address tagged = Pointer(instance - kManagedDictBefore);
    return Raw(tagged) % 2 != 0 ? tagged + 1 : Address{};
  }
  if ((TypeOf(instance).flags & kHasInlineValues) == 0) return {};
  const Address values = instance + Raw(Pointer(Pointer(instance + kObType) + kTpBasicSize));
  const std::optional<ValuesHeader> header = scene_.memory.Read<ValuesHeader>(values);
  return header && header->is_valid != 0 ? values : Address{};
}

std::vector<Objects::Entry> Objects::Attributes(Address object) {
  const Type& type = TypeOf(object);
  if (type.name == "module") return Entries(Pointer(object + kReferent));
  if ((type.flags & kHasManagedDict) == 0) return {};
  const Address values = SeparateValues(object);
  if (values == Address{}) return Entries(Pointer(object - kManagedDictBefore));
  return ReadEntries(Pointer(Pointer(object + kObType) + layout_.ht_cached_keys), values);
}

Address Objects::Attribute(Address object, std::string_view name) {
  for (const Entry& entry : Attributes(object)) {
    if (Text(entry.key) == name) return entry.value;
  }
  return {};
}

Objects::Method Objects::AsMethod(Address object) {
  const bool is_built_in = IsA(object, "builtin_function_or_method");
  if (!is_built_in && !IsA(object, "method")) return {};
  const Address function = Pointer(object + kMethodFunction);
  if (!is_built_in && !IsA(function, "function")) return {};
  return {is_built_in ? CString(Pointer(function)) : Text(Pointer(function + kFunctionName)),
          Pointer(object + kMethodSelf)};
}

}  // namespace waitgraph::cpython
