#include "libwaitgraph/platform/call_decoding.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace waitgraph {
namespace {

using CodeSpan = std::span<const uint8_t>;

template <size_t kSize>
bool StartsWith(CodeSpan code, const std::array<uint8_t, kSize>& prefix) {
  return code.size() >= kSize && std::equal(prefix.begin(), prefix.end(), code.begin());
}

uint32_t WordAt(CodeSpan code, size_t offset) {
  uint32_t word = 0;
  if (offset + sizeof(word) <= code.size()) std::memcpy(&word, &code[offset], sizeof(word));
  return word;
}

uint64_t SignExtended(uint64_t value, int bits) {
  const uint64_t sign = uint64_t{1} << (bits - 1);
  return ((value & (2 * sign - 1)) ^ sign) - sign;
}

// Of an instruction that ends with a distance of 32 bits from its own end.
Address RelativeTarget(CodeSpan code, Address start, size_t end) {
  return start + end + SignExtended(WordAt(code, end - sizeof(uint32_t)), 32);
}

std::vector<PossibleCall> X86Calls(CodeSpan code, Address start) {
  constexpr std::array<uint8_t, 1> kCall = {0xe8};
  constexpr std::array<uint8_t, 1> kJump = {0xe9};
  constexpr std::array<uint8_t, 2> kCallThroughSlot = {0xff, 0x15};
  constexpr std::array<uint8_t, 2> kJumpThroughSlot = {0xff, 0x25};
  std::vector<PossibleCall> calls;
  for (size_t at = 0; at < code.size(); ++at) {
    const CodeSpan rest = code.subspan(at);
    const bool is_through_slot =
        StartsWith(rest, kCallThroughSlot) || StartsWith(rest, kJumpThroughSlot);
    const bool is_jump = StartsWith(rest, kJump) || StartsWith(rest, kJumpThroughSlot);
    const size_t end = at + (is_through_slot ? 2 : 1) + sizeof(uint32_t);
    if ((is_through_slot || is_jump || StartsWith(rest, kCall)) && end <= code.size())
      calls.push_back(
          {start + end - 1, RelativeTarget(code, start, end), is_through_slot, is_jump});
  }
  return calls;
}

std::optional<Address> X86Slot(CodeSpan code, Address start) {
  constexpr std::array<uint8_t, 4> kLandingPad = {0xf3, 0x0f, 0x1e, 0xfa};
  constexpr std::array<uint8_t, 1> kBoundsPrefix = {0xf2};
  constexpr std::array<uint8_t, 2> kJump = {0xff, 0x25};
  size_t at = StartsWith(code, kLandingPad) ? kLandingPad.size() : 0;
  if (StartsWith(code.subspan(at), kBoundsPrefix)) ++at;
  const size_t end = at + kJump.size() + sizeof(uint32_t);
  if (end > code.size() || !StartsWith(code.subspan(at), kJump)) return std::nullopt;
  return RelativeTarget(code, start, end);
}

std::vector<PossibleCall> Aarch64Calls(CodeSpan code, Address start) {
  constexpr uint32_t kBranch = 0x05;
  constexpr uint32_t kBranchAndLink = 0x25;
  std::vector<PossibleCall> calls;
  for (size_t at = 0; at < code.size(); at += sizeof(uint32_t)) {
    const uint32_t word = WordAt(code, at);
    if (word >> 26 != kBranchAndLink && word >> 26 != kBranch) continue;
    calls.push_back({.pc = start + at + sizeof(word) - 1,
                     .target = start + at + SignExtended(word, 26) * 4,
                     .is_jump = word >> 26 == kBranch});
  }
  return calls;
}

// adrp x16, PAGE; ldr x17, [x16, OFFSET]
std::optional<Address> Aarch64Slot(CodeSpan code, Address start) {
  constexpr uint32_t kLandingPad = 0xd503245f;
  const size_t at = WordAt(code, 0) == kLandingPad ? sizeof(uint32_t) : 0;
  const uint32_t page = WordAt(code, at);
  const uint32_t load = WordAt(code, at + sizeof(uint32_t));
  if ((page & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211) return std::nullopt;
  const uint64_t pages = SignExtended((page >> 5 & 0x7ffff) << 2 | (page >> 29 & 3), 21);
  return Address{((Raw(start) + at) >> 12 << 12) + (pages << 12) +
                 uint64_t{load >> 10 & 0xfff} * sizeof(Address)};
}

}  // namespace

std::vector<PossibleCall> PossibleCallsIn(const Conventions& machine, CodeSpan code,
                                          Address start) {
  return machine.is_x86() ? X86Calls(code, start) : Aarch64Calls(code, start);
}

std::optional<Address> SlotOfStub(const Conventions& machine, CodeSpan code, Address start) {
  return machine.is_x86() ? X86Slot(code, start) : Aarch64Slot(code, start);
}

std::optional<Address> CalleeBefore(const Memory& memory, Address end) {
  const Conventions& machine = ConventionsOf(&memory);
  const size_t call_size = machine.is_x86() ? 6 : 4;
  const Address start = end - call_size;
  for (const PossibleCall& call :
       PossibleCallsIn(machine, memory.ReadArray<uint8_t>(start, call_size), start)) {
    if (call.is_jump || call.pc + 1 != end) continue;
    const std::optional<Address> slot =
        call.is_through_slot
            ? call.target
            : SlotOfStub(machine, memory.ReadArray<uint8_t>(call.target, kStubSize), call.target);
    return slot ? memory.Read<Address>(*slot) : call.target;
  }
  return std::nullopt;
}

}  // namespace waitgraph
