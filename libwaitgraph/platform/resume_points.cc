#include "libwaitgraph/platform/resume_points.h"

#include <algorithm>
#include <cstring>

#include "libwaitgraph/platform/architecture.h"

namespace waitgraph {
namespace {

using CodeBytes = std::span<const uint8_t>;

// Room for the longest instruction that is looked at.
constexpr size_t kLongestMove = 12;

template <typename T>
T NumberAt(CodeBytes code, size_t at) {
  T number{};
  std::memcpy(&number, &code[at], sizeof(number));
  return number;
}

// An operand in memory, at a distance from a register, and the register that goes with it.
struct FieldOperand {
  uint32_t distance;
  unsigned other_register;
  size_t end;
};

std::optional<FieldOperand> FieldOperandAt(CodeBytes code, size_t at) {
  const unsigned mode = code[at] >> 6;
  const unsigned other = code[at] >> 3 & 7;
  const size_t next = at + ((code[at] & 7) == 4 ? 2 : 1);
  if (mode == 1) return FieldOperand{code[next], other, next + 1};
  if (mode == 2) return FieldOperand{NumberAt<uint32_t>(code, next), other, next + 4};
  return std::nullopt;
}

// The constant that was last moved into the register, shortly before `at`.
std::optional<uint32_t> ConstantIn(CodeBytes code, size_t at, unsigned number) {
  constexpr size_t kMoveSize = 5;
  constexpr size_t kReach = 96;
  constexpr uint8_t kMoveConstant = 0xb8;
  constexpr uint8_t kUpperRegisters = 0x41;
  for (size_t back = kMoveSize; back < std::min(at, kReach); ++back) {
    const size_t move = at - back;
    const auto constant = NumberAt<uint32_t>(code, move + 1);
    if (code[move] == kMoveConstant + (number & 7) && constant <= UINT16_MAX &&
        (number < 8 || code[move - 1] == kUpperRegisters))
      return constant;
  }
  return std::nullopt;
}

}  // namespace

// The body starts by loading it, in order to go on from there.
std::optional<uint32_t> FindResumeNumber(CodeBytes body) {
  constexpr uint8_t kLoad16Bits[] = {0x0f, 0xb7};
  constexpr size_t kReach = 96;
  if (body.size() < kLongestMove) return std::nullopt;
  const CodeBytes start = body.first(std::min(kReach, body.size() - kLongestMove));
  const auto load =
      std::search(start.begin(), start.end(), std::begin(kLoad16Bits), std::end(kLoad16Bits));
  if (load == start.end()) return std::nullopt;
  const auto operand =
      FieldOperandAt(body, static_cast<size_t>(load - start.begin()) + sizeof(kLoad16Bits));
  return operand ? std::optional(operand->distance) : std::nullopt;
}

std::vector<size_t> FindSuspensions(CodeBytes body, uint32_t field, uint16_t number) {
  constexpr uint8_t kOn16Bits = 0x66;
  constexpr uint8_t kStoreConstant = 0xc7;
  constexpr uint8_t kStoreRegister = 0x89;
  std::vector<size_t> stores;
  for (size_t at = 0; at + kLongestMove <= body.size(); ++at) {
    if (body[at] != kOn16Bits) continue;
    const bool has_prefix = (body[at + 1] & 0xf8) == 0x40;
    const unsigned upper = has_prefix && (body[at + 1] & 4) != 0 ? 8 : 0;
    const size_t opcode = at + (has_prefix ? 2 : 1);
    const std::optional<FieldOperand> operand = FieldOperandAt(body, opcode + 1);
    if (!operand || operand->distance != field) continue;
    if ((body[opcode] == kStoreConstant && NumberAt<uint16_t>(body, operand->end) == number) ||
        (body[opcode] == kStoreRegister &&
         ConstantIn(body, at, operand->other_register + upper) == number))
      stores.push_back(at);
  }
  return stores;
}

}  // namespace waitgraph
