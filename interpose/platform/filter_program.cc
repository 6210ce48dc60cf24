#include "interpose/platform/filter_program.h"

#include <linux/audit.h>
#include <linux/seccomp.h>

#include <cstddef>
#include <optional>

namespace waitgraph::shim {
namespace {

#ifdef __aarch64__
constexpr uint32_t kAuditArchitecture = AUDIT_ARCH_AARCH64;
#else
constexpr uint32_t kAuditArchitecture = AUDIT_ARCH_X86_64;
#endif

using FilterValue = std::optional<uint32_t>;  // Null if it can be anything.

struct FilterState {
  size_t next = 0;
  FilterValue accumulator;
  FilterValue index;
};

FilterValue FieldOf(const CallShape& call, uint32_t offset) {
  if (offset == offsetof(seccomp_data, nr)) return static_cast<uint32_t>(call.number);
  if (offset == offsetof(seccomp_data, arch)) return kAuditArchitecture;
  const int64_t arguments[] = {call.first, call.second, call.third, call.fourth};
  const size_t position = (offset - offsetof(seccomp_data, args)) / sizeof(uint64_t);
  if (position >= std::size(arguments) || arguments[position] == kAnyArgument) return std::nullopt;
  return static_cast<uint32_t>(arguments[position] >> (offset % sizeof(uint64_t) * 8));
}

FilterValue Loaded(const sock_filter& step, const CallShape& call) {
  if (BPF_MODE(step.code) == BPF_IMM) return step.k;
  return BPF_MODE(step.code) == BPF_ABS ? FieldOf(call, step.k) : std::nullopt;
}

FilterValue Computed(int operation, FilterValue left, FilterValue right) {
  if (operation == BPF_AND && right == 0U) return 0;
  if (!left || !right) return std::nullopt;
  switch (operation) {
    case BPF_ADD:
      return *left + *right;
    case BPF_SUB:
      return *left - *right;
    case BPF_AND:
      return *left & *right;
    case BPF_OR:
      return *left | *right;
    case BPF_XOR:
      return *left ^ *right;
    case BPF_LSH:
      return *left << (*right % 32);
    case BPF_RSH:
      return *left >> (*right % 32);
    default:
      return std::nullopt;
  }
}

bool IsJumpTaken(int operation, uint32_t left, uint32_t right) {
  if (operation == BPF_JEQ) return left == right;
  if (operation == BPF_JGT) return left > right;
  return operation == BPF_JGE ? left >= right : (left & right) != 0;
}

bool IsAllowance(FilterValue answer) {
  const uint32_t action = answer.value_or(SECCOMP_RET_KILL) & SECCOMP_RET_ACTION_FULL;
  return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG;
}

}  // namespace

// Follows both sides of each jump that depends on something unknown.
bool AlwaysAllows(std::span<const sock_filter> filter, const CallShape& call) {
  constexpr int kMaxSteps = 4 * BPF_MAXINSNS;
  FilterState other_sides[32];
  size_t waiting = 0;
  FilterState state;
  for (int steps = 0; steps < kMaxSteps && state.next < filter.size(); ++steps) {
    const sock_filter& step = filter[state.next++];
    const FilterValue operand = BPF_SRC(step.code) == BPF_X ? state.index : step.k;
    switch (BPF_CLASS(step.code)) {
      case BPF_LD:
        state.accumulator = Loaded(step, call);
        break;
      case BPF_LDX:
        state.index = Loaded(step, call);
        break;
      case BPF_ALU:
        state.accumulator = Computed(BPF_OP(step.code), state.accumulator, operand);
        break;
      case BPF_MISC:
        state.accumulator = state.index =
            BPF_MISCOP(step.code) == BPF_TAX ? state.accumulator : state.index;
        break;
      case BPF_JMP:
        if (BPF_OP(step.code) == BPF_JA) {
          state.next += step.k;
        } else if (state.accumulator && operand) {
          state.next +=
              IsJumpTaken(BPF_OP(step.code), *state.accumulator, *operand) ? step.jt : step.jf;
        } else {
          if (waiting == std::size(other_sides)) return false;
          other_sides[waiting++] = {state.next + step.jf, state.accumulator, state.index};
          state.next += step.jt;
        }
        break;
      case BPF_RET:
        if (!IsAllowance(BPF_RVAL(step.code) == BPF_A ? state.accumulator : step.k)) return false;
        if (waiting == 0) return true;
        state = other_sides[--waiting];
        break;
      default:  // A store. Whatever is loaded back counts as unknown.
        break;
    }
  }
  return false;
}

}  // namespace waitgraph::shim
