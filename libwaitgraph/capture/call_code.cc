#include "libwaitgraph/capture/call_code.h"

#include <algorithm>

#include "interpose/abi/call_rules.h"

namespace waitgraph {
namespace {

// Unoptimised, a lock's code can be this deep above its sleep.
constexpr size_t kFramesOfALock = 12;

}  // namespace

CallCode::CallCode(CaptureBuilder& builder, ProcessId process)
    : target_(builder.target(process)), process_(process), stacks_(target_, /*may_stop=*/false) {}

bool CallCode::MayBeCall(const Subject& waiter, const ledger::Wait& wait) {
  const auto index = static_cast<size_t>(&waiter.thread - target_.threads.data());
  const RawStack stack = stacks_.Read({process_, StackSource::Thread{index}});
  call_rules::Code code{.waits_in_lock_code = IsLockCode(stack, Detail::kInlinedCallsToo),
                        .program_made_the_wait = HasProgramMadeWait(stack)};
  if (wait.targets[0].kind == ledger::Kind::kNone) return call_rules::MayBeCall(code);
  return std::ranges::any_of(wait.targets, [&](const ledger::Object& queue) {
    if (queue.kind == ledger::Kind::kNone) return false;
    code.post_was_routine = (queue.mode & ledger::kRoutinePost) != 0;
    code.queue_is_part_of_lock = IsPartOfLock(queue, IdleSitesOf(queue), Detail::kInlinedCallsToo);
    return call_rules::MayBeCall(code);
  });
}

bool CallCode::MayBeCall(const LedgerIncident& call) {
  // Most calls give no finding, and must not make every run read debug information.
  const Detail detail = call.held.empty() ? Detail::kSymbols : Detail::kInlinedCallsToo;
  const ledger::NamedObject& queue = call.incident.target;
  return call_rules::MayBeCall(
      {.waits_in_lock_code = IsLockCode(SavedStack(call.incident.site), detail),
       .queue_is_part_of_lock = IsPartOfLock(queue.object, {queue.site}, detail)});
}

RawStack CallCode::SavedStack(uint32_t site) {
  if (site == 0) return {};
  return stacks_.Read({process_, SavedSiteFrom(site)});
}

bool CallCode::IsLockCode(const RawStack& stack, Detail detail) const {
  std::vector<std::string> functions;
  for (const Address pc : std::span(stack.pcs).first(std::min(stack.pcs.size(), kFramesOfALock))) {
    functions.push_back(stack.symbolizer->FunctionAt(pc));
    if (detail == Detail::kSymbols) continue;
    for (const Frame& frame : stack.symbolizer->FramesAt(pc)) functions.push_back(frame.function);
  }
  return target_.runtimes->IsLockCode(functions);
}

// Whether the library that sleeps was entered through a function that does nothing but wait.
bool CallCode::HasProgramMadeWait(const RawStack& stack) const {
  const auto entry = std::ranges::adjacent_find(stack.pcs, [&](Address callee, Address caller) {
    return stack.symbolizer->ModuleAt(callee) != stack.symbolizer->ModuleAt(caller);
  });
  return entry != stack.pcs.end() &&
         target_.runtimes->KindAwaitedIn(stack.symbolizer->FunctionAt(*entry)).has_value();
}

std::vector<uint32_t> CallCode::IdleSitesOf(const ledger::Object& queue) const {
  std::vector<uint32_t> sites;
  for (const ThreadState& thread : target_.threads) {
    for (size_t i = 0; thread.recorded && i < thread.recorded->idle_sites.size(); ++i) {
      if (IsSameObject(thread.recorded->services[i], queue))
        sites.push_back(thread.recorded->idle_sites[i]);
    }
  }
  const std::vector<ledger::FormerServer> former = target_.ledger->FormerServers();
  for (size_t i = 0; i < former.size(); ++i) {
    if (IsSameObject(former[i].queue, queue)) sites.push_back(target_.ledger->FormerIdleSite(i));
  }
  std::ranges::sort(sites);
  sites.erase(std::unique(sites.begin(), sites.end()), sites.end());
  return sites;
}

bool CallCode::IsPartOfLock(const ledger::Object& queue, const std::vector<uint32_t>& idle_sites,
                            Detail detail) {
  return target_.runtimes->IsLockVariable(
             target_.symbolizer().VariableAt(Address{queue.address})) ||
         std::ranges::any_of(idle_sites,
                             [&](uint32_t site) { return IsLockCode(SavedStack(site), detail); });
}

}  // namespace waitgraph
