#include "libwaitgraph/capture/stacks/interpreted_frames.h"

#include <algorithm>

namespace waitgraph {

InterpretedFrames PlaceActivations(const std::vector<Activation>& activations,
                                   std::span<const Address> sps) {
  InterpretedFrames placed;
  size_t index = 0;
  for (const Activation& activation : activations) {
    const Address at = activation.on_native_stack;
    while (index + 1 < sps.size() && (at < sps[index] || at >= sps[index + 1])) ++index;
    std::ranges::copy(activation.frames,
                      std::back_inserter(placed[index + 1 < sps.size() ? index : sps.size()]));
  }
  return placed;
}

InterpretedFrames WithoutNativeStack(const StackSource::Interpreted& site) {
  InterpretedFrames placed;
  for (const Frame& frame : site.frames)
    placed[0].push_back({frame.function, frame.file, frame.line, frame.is_library});
  return placed;
}

void SpliceInterpreted(const InterpretedFrames& interpreted, std::span<const Address> pcs,
                       Symbolizer* symbolizer, std::vector<Frame>& frames) {
  auto place = frames.begin();
  size_t passed = 0;
  for (const auto& [index, own] : interpreted) {
    for (; passed <= index && passed < pcs.size(); ++passed)
      place += std::ssize(symbolizer->FramesAt(pcs[passed]));
    if (index < pcs.size() && std::prev(place)->is_library) place = frames.erase(std::prev(place));
    for (const InterpretedFrame& frame : own) place = frames.insert(place, frame.AsFrame()) + 1;
  }
}

void NameInterpretedThreads(Capture& capture) {
  for (Actor& actor : capture.snapshot.actors.rows) {
    if (actor.kind != ActorKind::kThread || !actor.stack) continue;
    Target* target = capture.targets[Index(actor.process)].get();
    if (target == nullptr || target->interpreter() == nullptr) continue;
    const auto thread = std::ranges::find(target->threads, actor.tid, &ThreadState::tid);
    if (thread == target->threads.end()) continue;
    std::string name = target->interpreter()->NameOf(thread->inner_tid);
    // A thread starts with the program's name, and the kernel cuts a new one short.
    const bool is_unnamed = target->name.starts_with(actor.name) || name.starts_with(actor.name);
    if (is_unnamed && !name.empty()) actor.name = std::move(name);
  }
}

}  // namespace waitgraph
