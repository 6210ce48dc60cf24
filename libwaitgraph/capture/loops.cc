#include "libwaitgraph/capture/loops.h"

#include <algorithm>
#include <bitset>
#include <map>

namespace waitgraph {
namespace {

constexpr size_t kComparedStackWords = 256;
constexpr size_t kMaxCounters = 4;

// A bit for each register, and then for each word at the top of the stack.
using Changes = std::bitset<OwnArchitecture::kRegisterCount + kComparedStackWords>;
using Instruction = std::pair<Address, Address>;  // With the stack pointer.

Instruction InstructionOf(const ThreadSample& sample) {
  return {sample.registers.pc, sample.registers.sp()};
}

Changes ChangesBetween(const ThreadSample& one, const ThreadSample& other) {
  Changes changes;
  for (size_t i = 0; i < OwnArchitecture::kRegisterCount; ++i)
    changes[i] = one.registers.general.at(i) != other.registers.general.at(i);
  const auto words = one.stack->ReadArray<uint64_t>(one.registers.sp(), kComparedStackWords);
  const auto others = other.stack->ReadArray<uint64_t>(other.registers.sp(), kComparedStackWords);
  for (size_t i = 0; i < std::min(words.size(), others.size()); ++i)
    changes[OwnArchitecture::kRegisterCount + i] = words[i] != others[i];
  return changes;
}

// From each sample to the next at the same instruction.
std::vector<Changes> ChangesInRounds(std::span<const ThreadSample> series) {
  std::vector<Changes> rounds;
  std::map<Instruction, const ThreadSample*> latest;
  for (const ThreadSample& sample : series) {
    if (const ThreadSample* before = std::exchange(latest[InstructionOf(sample)], &sample))
      rounds.push_back(ChangesBetween(*before, sample));
  }
  return rounds;
}

}  // namespace

bool KeepsToOneLoop(std::span<const ThreadSample> series) {
  if (series.size() < kFewestSamples) return false;
  const std::vector<Changes> rounds = ChangesInRounds(series);
  // One instruction may be reached along two paths of the loop.
  const auto alike = static_cast<size_t>(std::ranges::count_if(
      rounds, [](const Changes& changes) { return changes.count() <= kMaxCounters; }));
  return alike >= 2 && 2 * alike >= rounds.size();
}

bool RepeatsExactly(std::span<const ThreadSample> series) {
  const std::vector<Changes> rounds = ChangesInRounds(series);
  return 2 * rounds.size() >= series.size() && std::ranges::all_of(rounds, &Changes::none);
}

bool HasMovedOn(std::span<const ThreadSample> earlier, std::span<const ThreadSample> later) {
  Changes restless;
  for (const std::span<const ThreadSample> series : {earlier, later}) {
    for (const Changes& round : ChangesInRounds(series)) restless |= round;
  }
  for (const ThreadSample& sample : later) {
    for (const ThreadSample& before : earlier) {
      if (InstructionOf(before) == InstructionOf(sample) &&
          (ChangesBetween(before, sample) & ~restless).none()) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace waitgraph
