#include "libwaitgraph/platform/machine_code.h"

#include <algorithm>
#include <cstring>
#include <initializer_list>

namespace waitgraph {
namespace {

constexpr bool kDecodesCode = OwnArchitecture::kElfMachine == EM_X86_64;

// Reads on from one place in the code. Beyond its end there are zeroes.
class CodeCursor {
 public:
  CodeCursor(const Code& code, size_t offset) : code_(code), offset_(offset) {}

  Address here() const { return code_.start + offset_; }
  bool is_inside() const { return offset_ <= code_.bytes.size(); }

  uint8_t Peek(size_t ahead = 0) const {
    return offset_ + ahead < code_.bytes.size() ? code_.bytes[offset_ + ahead] : 0;
  }
  uint8_t Next() {
    const uint8_t byte = Peek();
    ++offset_;
    return byte;
  }
  bool Skip(std::initializer_list<uint8_t> bytes) {
    size_t ahead = 0;
    for (const uint8_t byte : bytes) {
      if (Peek(ahead++) != byte) return false;
    }
    offset_ += ahead;
    return true;
  }

  uint64_t Signed8() { return static_cast<uint64_t>(int64_t{static_cast<int8_t>(Next())}); }
  uint64_t Signed32() {
    uint32_t value = 0;
    for (int shift = 0; shift < 32; shift += 8) value |= uint32_t{Next()} << shift;
    return static_cast<uint64_t>(int64_t{static_cast<int32_t>(value)});
  }
  Address Near() {
    const uint64_t distance = Signed32();
    return here() + distance;
  }

 private:
  const Code& code_;
  size_t offset_;
};

// `number` is as instructions have it.
std::optional<uint64_t> EncodedRegister(const Registers& registers, unsigned number) {
  constexpr std::array<uint8_t, 8> kFirstEight = {0, 2, 1, 3, 7, 6, 4, 5};
  return registers.general.at(number < kFirstEight.size() ? kFirstEight.at(number) : number);
}

// Reads the rest of a memory operand. `immediate` is the size of what follows that.
std::optional<Address> ReadOperand(CodeCursor& cursor, unsigned form, unsigned rex,
                                   size_t immediate, const Registers& registers) {
  const unsigned mode = form >> 6;
  unsigned base = form & 7;
  if (mode == 0 && base == 5) return cursor.Near() + immediate;
  std::optional<uint64_t> index = 0;
  if (base == 4) {
    const unsigned scaled = cursor.Next();
    const unsigned number = (scaled >> 3 & 7) | (rex & 2) << 2;
    if (number != 4) index = EncodedRegister(registers, number);
    if (index) *index <<= scaled >> 6;
    base = scaled & 7;
  }
  const bool has_base = mode != 0 || base != 5;
  const std::optional<uint64_t> from =
      has_base ? EncodedRegister(registers, base | (rex & 1) << 3) : 0;
  uint64_t offset = 0;
  if (mode == 1) offset = cursor.Signed8();
  if (mode == 2 || !has_base) offset = cursor.Signed32();
  return from && index ? std::optional(Address{*from + *index + offset}) : std::nullopt;
}

// A plain store is an exchange too, if it is sequentially consistent. Only a test tells them apart.
bool IsTestedSoon(const CodeCursor& cursor) {
  constexpr size_t kReach = 6;
  for (size_t ahead = 0; ahead < kReach; ++ahead) {
    if (cursor.Peek(ahead) == 0x84 || cursor.Peek(ahead) == 0x85) return true;
  }
  return cursor.Peek() == 0x83 && cursor.Peek(1) >= 0xf8 && cursor.Peek(2) == 1;  // With 1.
}

std::optional<AtomicWrite> ReadAtomicWrite(CodeCursor& cursor, const Registers& registers) {
  bool is_short = cursor.Skip({0x66});
  const bool is_locked = cursor.Skip({0xf0});
  is_short = is_short || cursor.Skip({0x66});
  const unsigned rex = (cursor.Peek() & 0xf0) == 0x40 ? cursor.Next() : 0;
  const bool is_escaped = cursor.Skip({0x0f});
  const unsigned opcode = cursor.Next();
  const unsigned form = cursor.Next();
  const bool exchanges = !is_escaped && (opcode & ~1U) == 0x86;
  const bool compares = is_escaped && (opcode & ~1U) == 0xb0;
  if ((!is_locked && !exchanges) || form >> 6 == 3) return std::nullopt;

  size_t immediate = 0;
  if (is_escaped ? opcode == 0xba : opcode == 0x80 || opcode == 0x83) immediate = 1;
  if (!is_escaped && opcode == 0x81) immediate = is_short ? 2 : 4;
  AtomicWrite write{.word = ReadOperand(cursor, form, rex, immediate, registers),
                    .mask = is_short ? UINT16_MAX : UINT32_MAX};
  if ((rex & 8) != 0) write.mask = UINT64_MAX;
  if ((opcode & 1) == 0 && opcode != 0xba) write.mask = UINT8_MAX;
  for (; immediate > 0; --immediate) cursor.Next();
  write.end = cursor.here();

  const std::optional<uint64_t> operand =
      EncodedRegister(registers, (form >> 3 & 7) | (rex & 4) << 1);
  const std::optional<uint64_t> old = compares ? EncodedRegister(registers, 0) : operand;
  if (operand && old && (compares || exchanges)) {
    write.found = *old & write.mask;
    write.is_futile = compares ? write.found == (*operand & write.mask) : IsTestedSoon(cursor);
  }
  return write;
}

}  // namespace

bool MayLoopOver(const Code& code, Address pc, uint64_t reach) {
  if (!kDecodesCode) return true;
  for (size_t offset = Raw(pc) - Raw(code.start) + 1; offset < code.bytes.size(); ++offset) {
    CodeCursor cursor(code, offset);
    const uint8_t opcode = cursor.Next();
    Address target{};
    if (opcode == 0xeb || (opcode & 0xf0) == 0x70) {
      const uint64_t distance = cursor.Signed8();
      target = cursor.here() + distance;
    } else if (opcode == 0xe9 || (opcode == 0x0f && (cursor.Next() & 0xf0) == 0x80)) {
      target = cursor.Near();
    }
    if (target >= code.start && target <= pc &&
        std::min(Raw(pc) - Raw(target), Raw(cursor.here()) - Raw(pc)) <= reach)
      return true;
  }
  return false;
}

bool MayCallThroughPointer(const Code& code) {
  constexpr uint8_t kThroughSlot = 0x15;
  const auto is_call = [](uint8_t opcode, uint8_t form) {
    return opcode == 0xff && (form >> 3 & 7) == 2 && form != kThroughSlot;
  };
  for (size_t at = 0; at + 1 < code.bytes.size(); ++at) {
    if (is_call(code.bytes[at], code.bytes[at + 1])) return true;
  }
  return !kDecodesCode;
}

bool IsAtSpinHint(const Code& code, Address pc) {
  const size_t offset = Raw(pc) - Raw(code.start);
  return kDecodesCode && (CodeCursor(code, offset).Skip({0xf3, 0x90}) ||
                          (offset >= 2 && CodeCursor(code, offset - 2).Skip({0xf3, 0x90})));
}

std::vector<AtomicWrite> ListAtomicWrites(const Code& code, const Registers& registers) {
  std::vector<AtomicWrite> writes;
  for (size_t offset = 0; kDecodesCode && offset < code.bytes.size(); ++offset) {
    CodeCursor cursor(code, offset);
    const std::optional<AtomicWrite> write = ReadAtomicWrite(cursor, registers);
    // Without its prefixes, an exchange would be found again.
    if (write && cursor.is_inside() && (writes.empty() || writes.back().end != write->end))
      writes.push_back(*write);
  }
  return writes;
}

}  // namespace waitgraph
