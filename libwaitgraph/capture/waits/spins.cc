#include "libwaitgraph/capture/waits/spins.h"

#include <absl/hash/hash.h>
#include <absl/strings/ascii.h>

#include <algorithm>
#include <set>

#include "libwaitgraph/capture/loops.h"
#include "libwaitgraph/capture/stacks/call_index.h"
#include "libwaitgraph/model/sites.h"
#include "libwaitgraph/symbols/names.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

constexpr size_t kFramesOfASpin = 16;
constexpr uint64_t kLoopReach = 48;  // In bytes of code, either way.

bool GivesWay(std::string_view function) {
  static const std::set<std::string_view> kWords = {"pause", "relax", "yield", "backoff"};
  return HasOwnWord(function, kWords);
}

bool ReadsClock(std::string_view function) {
  static const std::set<std::string_view> kWords = {"gettime", "gettimeofday", "now", "rdtsc"};
  return HasOwnWord(function, kWords);
}

bool MayGiveUp(std::string_view function) {
  static const std::set<std::string_view> kWords = {"try", "trylock", "for", "until", "timed"};
  return HasOwnWord(function, kWords);
}

// What a lock's own loop may call. Anything else is work that is done under some lock.
bool IsPartOfASpin(const Runtimes& runtimes, const Frame& frame) {
  static const std::set<std::string_view> kWords = {
      "spin", "delay", "sleep", "atomic", "load", "cas", "xchg", "exchange", "test", "locked"};
  return frame.function.empty() || runtimes.IsLibraryFrame(frame) || GivesWay(frame.function) ||
         ReadsClock(frame.function) || HasOwnWord(frame.function, kWords);
}

bool IsLockCall(std::string_view function) {
  return NamesTakingALock(function) ||
         (IsNamedForLocking(function) && OwnNameWords(function).size() <= 3);
}

// What one sample shows.
struct SpinSighting {
  uint64_t call = 0;            // Tells the call for a lock that it is in from others. 0 for none.
  bool is_surely_lock = false;  // By the name of that call.
  bool mentions_spinning = false;
  bool takes_several = false;  // That call does more than take one lock.
  bool gives_way = false;
  bool is_timed = false;
  std::optional<AtomicWrite> just_done;
  std::set<Address> words_nearby;
};

void ReadSpinCallers(Target& target, const ThreadSample& sample, SpinSighting& sighting) {
  Symbolizer& symbolizer = target.symbolizer();
  Backtrace trace = symbolizer.Unwind(sample.registers, *sample.stack, kFramesOfASpin);
  if (!trace.interrupted.empty()) trace.pcs.resize(trace.interrupted.front());
  bool is_in_primitives = true;
  bool is_bounded = false;
  for (size_t i = 0; i < trace.pcs.size(); ++i) {
    const std::vector<Frame>& frames = symbolizer.FramesAt(trace.pcs[i]);
    for (size_t inner = 0; inner < frames.size(); ++inner) {
      const std::string& function = frames[inner].function;
      const bool is_listed = target.runtimes->SpinsForLock(WithoutReturnType(function));
      const bool is_lock_call = is_in_primitives && IsLockCall(function);
      if (is_in_primitives) {
        sighting.gives_way = sighting.gives_way || GivesWay(function);
        sighting.is_timed = sighting.is_timed || ReadsClock(function);
        sighting.mentions_spinning |= Contains(absl::AsciiStrToLower(function), "spin");
      }
      if (!is_lock_call && !is_listed) {
        is_in_primitives = is_in_primitives && IsPartOfASpin(*target.runtimes, frames[inner]);
        continue;
      }
      const int32_t line = inner + 1 < frames.size() ? frames[inner + 1].line : 0;
      const size_t caller = std::min(i + 1, trace.pcs.size() - 1);
      sighting.call = absl::HashOf(function, line, trace.pcs[caller], trace.sps[caller]) | 1;
      sighting.is_surely_lock = sighting.is_surely_lock || NamesTakingALock(function);
      sighting.takes_several = sighting.takes_several || (is_listed && !is_lock_call);
      is_bounded = MayGiveUp(function);
    }
  }
  sighting.is_timed = sighting.is_timed || is_bounded;
}

SpinSighting SightSpin(Target& target, const ThreadSample& sample) {
  SpinSighting sighting;
  ReadSpinCallers(target, sample, sighting);
  const Address pc = sample.registers.pc;
  const auto [function, size] = target.symbolizer().FunctionAround(pc);
  const Address start = size != 0 ? std::max(function, pc - kLoopReach) : pc - kLoopReach;
  const Address end = size != 0 ? std::min(function + size, pc + kLoopReach) : pc + kLoopReach;
  const Code code{start, target.memory->ReadArray<uint8_t>(start, Raw(end) - Raw(start))};
  sighting.gives_way = sighting.gives_way || IsAtSpinHint(code, pc);
  for (const AtomicWrite& write : ListAtomicWrites(code, sample.registers)) {
    if (!write.word || !target.memory->Read<uint8_t>(*write.word)) continue;
    if (write.end == pc) sighting.just_done = write;
    sighting.words_nearby.insert(*write.word);
  }
  return sighting;
}

std::vector<SpinSighting> SightSpins(Target& target, std::span<const ThreadSample> samples) {
  std::vector<SpinSighting> sightings;
  for (const ThreadSample& sample : samples) sightings.push_back(SightSpin(target, sample));
  return sightings;
}

struct Spin {
  uint64_t token = 0;
  Address word{};
  Patience patience = Patience::kForever;
};

// A loop of any name is a lock's if it keeps trying to write what is there already.
std::optional<Address> WordSetInVain(const Memory& memory,
                                     const std::vector<SpinSighting>& sightings) {
  std::optional<Address> word;
  for (const SpinSighting& sighting : sightings) {
    if (!sighting.just_done) continue;
    const AtomicWrite& write = *sighting.just_done;
    const uint64_t now = memory.Read<uint64_t>(*write.word).value_or(0) & write.mask;
    if (!write.is_futile || now == 0 || write.found != now ||
        word.value_or(*write.word) != write.word)
      return std::nullopt;
    word = write.word;
  }
  return word;
}

// Even a lock that is always free has most of the samples of a tight loop, just after its atomic
// instruction. So there must be a sign of waiting.
bool ShowsWaiting(const std::vector<SpinSighting>& sightings,
                  std::span<const ThreadSample> samples) {
  if (std::ranges::any_of(sightings, &SpinSighting::gives_way)) return true;
  if (samples.size() < kFewestSamples || sightings.front().takes_several) return false;
  const auto has_written = [](const SpinSighting& each) { return each.just_done.has_value(); };
  const auto has_got_in = [](const SpinSighting& each) {
    return each.just_done && each.just_done->found.value_or(0) == 0;
  };
  if (std::ranges::any_of(sightings, has_written))
    return std::ranges::none_of(sightings, has_got_in);
  return sightings.front().is_surely_lock && RepeatsExactly(samples);
}

Address SoleWordOf(const std::vector<SpinSighting>& sightings) {
  std::set<Address> written;
  std::set<Address> nearby;
  for (const SpinSighting& each : sightings) {
    if (each.takes_several) return {};
    if (each.just_done) written.insert(*each.just_done->word);
    nearby.insert(each.words_nearby.begin(), each.words_nearby.end());
  }
  const std::set<Address>& words = written.empty() ? nearby : written;
  return words.size() == 1 ? *words.begin() : Address{};
}

// What a thread changes under a lock is in memory that its samples do not show.
bool PassesThroughLock(const SpinSighting& sighting) {
  return sighting.call != 0 || (sighting.just_done && sighting.just_done->found == 0);
}

std::optional<Spin> FindRunningSpin(Target& target, std::span<const ThreadSample> samples,
                                    const std::vector<SpinSighting>& sightings) {
  const uint64_t call = sightings.front().call;
  const bool is_in_one_call =
      call != 0 &&
      std::ranges::all_of(sightings, [&](const SpinSighting& each) { return each.call == call; });
  const std::optional<Address> word = WordSetInVain(*target.memory, sightings);
  if (!word && !(is_in_one_call && ShowsWaiting(sightings, samples))) return std::nullopt;
  const bool is_timed = std::ranges::any_of(sightings, [&](const SpinSighting& each) {
    return each.is_timed && (is_in_one_call || each.call == 0);
  });
  return Spin{is_in_one_call ? call : Raw(*word), word ? *word : SoleWordOf(sightings),
              is_timed ? Patience::kTimed : Patience::kForever};
}

// Loops that sleep between tries also wait for files and servers, so only a name will do.
std::optional<Spin> FindNappingSpin(Target& target, const ThreadState& thread) {
  if (target.is_live() && thread.stood_ms == 0) return std::nullopt;
  const std::optional<FutexWait> futex = thread.call ? AsFutexWait(*thread.call) : std::nullopt;
  std::optional<ThreadSample> sample;
  if (thread.call && thread.registers && MayTimeOut(*thread.call)) {
    sample = {*thread.registers, target.memory};
  } else if (thread.state == RunState::kRunning && thread.has_woken) {
    sample = target.view().SampleWithoutStopping(thread);
  }
  if (!sample) return std::nullopt;
  SpinSighting sighting;
  ReadSpinCallers(target, *sample, sighting);
  if (sighting.call == 0 || !sighting.mentions_spinning) return std::nullopt;
  return Spin{sighting.call, futex ? futex->word : Address{},
              sighting.is_timed ? Patience::kTimed : Patience::kRetried};
}

std::optional<Spin> FindSpin(Target& target, const ThreadState& thread,
                             const std::vector<SpinSighting>& sightings) {
  if (!thread.samples.empty()) return FindRunningSpin(target, thread.samples, sightings);
  if (target.is_live() || thread.call || !thread.registers) return FindNappingSpin(target, thread);
  const ThreadSample saved{*thread.registers, target.memory};
  return FindRunningSpin(target, std::span(&saved, 1), {SightSpin(target, saved)});
}

}  // namespace

bool AddSpinWait(CaptureBuilder& builder, const Subject& waiter) {
  const ThreadState& thread = waiter.thread;
  const ledger::Wait* recorded = RecordedWait(thread);
  if (waiter.target.memory == nullptr || thread.state == RunState::kExited ||
      (recorded != nullptr && recorded->object.kind != ledger::Kind::kFutex)) {
    return false;
  }
  Actor& actor = builder[waiter.actor];
  const std::vector<SpinSighting> sightings = SightSpins(waiter.target, thread.samples);
  const std::optional<Spin> spin = FindSpin(waiter.target, thread, sightings);
  if (!spin) {
    actor.is_looping = !thread.samples.empty() && RepeatsExactly(thread.samples) &&
                       std::ranges::none_of(sightings, PassesThroughLock);
    return false;
  }
  const bool is_known = spin->word != Address{};
  const Mapping* memory = is_known ? waiter.target.view().MappingAt(spin->word) : nullptr;
  // Another process may hold a lock in shared memory.
  actor.is_looping =
      spin->patience != Patience::kTimed && (memory == nullptr || !memory->is_shared);
  actor.is_settled = actor.is_looping;
  actor.wait_token = spin->token;
  if (waiter.target.is_live()) actor.waited_ms = thread.stood_ms;
  const uint32_t generation = is_known ? 0 : static_cast<uint32_t>(thread.tid);
  actor.waits.push_back(
      {.resource =
           builder.ResourceAt(waiter.process, ResourceKind::kSpinlock, spin->word, generation).id,
       .patience = spin->patience,
       .confidence = Confidence::kInferred});
  return true;
}

}  // namespace waitgraph
