#include "libwaitgraph/report/folding.h"

#include <algorithm>
#include <set>
#include <span>
#include <utility>

#include "libwaitgraph/model/sites.h"
#include "libwaitgraph/report/paragraphs.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

constexpr size_t kFramesWithoutUsers = 4;

// "ns::Table::Get", of "int ns::Table<std::string>::Get(long) const".
std::string BareNameOf(std::string_view function) {
  const std::string name = WithoutArguments(function);
  return name.substr(name.rfind(' ', name.find("operator")) + 1);
}

// A way to lock, wait, call or start a thread, which says nothing of the program.
bool IsPlumbing(const Frame& frame) {
  constexpr std::string_view kPrefixes[] = {
      "std::",    "core::",  "alloc::",   "gnu_cxx::",  "gthread_",
      "pthread_", "GI_",     "sem_",      "new_sem_",   "mtx_",
      "cnd_",     "thrd_",   "call_once", "cxa_guard_", "once_",
      "lll_",     "futex_",  "syscall",   "clone",      "libc_start",
      "start",    "g_cond_", "waitgraph", "restore_rt", "kernel_rt_sigreturn"};
  const std::string whole = BareNameOf(frame.function);
  const std::string_view name =
      std::string_view(whole).substr(std::min(whole.find_first_not_of('_'), whole.size()));
  return name.empty() || Contains(frame.file, "/include/c++/") ||
         Contains(frame.module, "libwaitgraph_interpose") || NamesTakingALock(frame.function) ||
         std::ranges::any_of(kPrefixes, [&](std::string_view it) { return name.starts_with(it); });
}

// Whether frame `i`, a library's, is the one that the user's code or another library has called.
bool IsWayIn(std::span<const Frame> frames, size_t i) {
  if (i + 1 == frames.size() || frames[i + 1].is_interrupted || IsPlumbing(frames[i])) return false;
  return !frames[i + 1].is_library || frames[i + 1].module != frames[i].module;
}

// Whatever has resumed a coroutine, such as an event loop, is no part of its task.
std::span<const Frame> WithoutResumer(std::span<const Frame> frames) {
  size_t count = frames.size();
  while (count > 0 && !(frames[count - 1].is_coroutine && !frames[count - 1].is_library)) --count;
  return count > 0 ? frames.first(count) : frames;
}

// A coroutine's body is first called by a function of the same name.
bool StartsCoroutine(const Frame& caller, const Frame& body) {
  return body.is_coroutine && !caller.is_coroutine && caller.file == body.file &&
         ShortFunctionName(caller).ends_with(ShortFunctionName(body));
}

bool IsInstalled(const Frame& frame) {
  return frame.file.empty() &&
         (frame.module.starts_with("/usr/lib") || frame.module.starts_with("/lib"));
}

// Of an installed library's frames inside the user's, the first and the way in are enough.
void ThinOutInstalled(std::span<const Frame> frames, std::vector<bool>& is_kept) {
  size_t end = frames.size();
  while (end > 0 && (frames[end - 1].is_library || IsInstalled(frames[end - 1]))) --end;
  bool is_first = true;
  for (size_t i = 0; i < end; ++i) {
    if (!is_kept[i] || frames[i].is_library) continue;
    if (!IsInstalled(frames[i])) {
      is_first = true;
    } else if (!std::exchange(is_first, false)) {
      is_kept[i] = !IsInstalled(frames[i + 1]);
    }
  }
}

std::vector<bool> ChooseFrames(std::span<const Frame> frames, bool is_about_now) {
  std::vector<bool> is_kept(frames.size());
  size_t users_end = frames.size();
  while (users_end > 0 && frames[users_end - 1].is_library) --users_end;
  // An interpreter's own frames say less than those of its library, whose file is their module.
  const auto is_interpreted = [](const Frame& it) {
    return !it.file.empty() && it.file == it.module;
  };
  const bool has_interpreted = std::ranges::any_of(frames, is_interpreted);
  bool is_innermost = true;
  for (size_t i = 0; i < frames.size(); ++i) {
    is_innermost = (is_innermost && frames[i].is_library) || frames[i].is_interrupted;
    if (users_end == 0) {
      is_kept[i] = has_interpreted ? is_interpreted(frames[i])
                                   : i < kFramesWithoutUsers || IsWayIn(frames, i);
    } else if (!frames[i].is_library) {
      is_kept[i] = i == 0 || !StartsCoroutine(frames[i], frames[i - 1]);
    } else if (is_about_now && i < users_end && IsWayIn(frames, i)) {
      // Between the user's frames, one line is enough to say who has called back.
      const bool is_interpreters = is_interpreted(frames[i + 1]) && !is_interpreted(frames[i]);
      is_kept[i] =
          (is_innermost && !has_interpreted) || (!frames[i + 1].is_library && !is_interpreters);
    } else {
      is_kept[i] = i >= users_end && frames[i].is_interrupted;
    }
  }
  ThinOutInstalled(frames, is_kept);
  return is_kept;
}

}  // namespace

StackRole RoleOf(const Snapshot& snapshot, const Fact& fact) {
  if (snapshot.actors[fact.actor].kind == ActorKind::kTask) return StackRole::kTask;
  return IsAboutNow(fact.relation) ? StackRole::kThreadNow : StackRole::kPast;
}

std::vector<FoldedFrame> Fold(const Stack& stack, StackRole role, bool all_frames) {
  std::span<const Frame> frames = stack.frames;
  if (role == StackRole::kTask && !all_frames) frames = WithoutResumer(frames);
  const std::vector<bool> is_kept = all_frames
                                        ? std::vector<bool>(frames.size(), true)
                                        : ChooseFrames(frames, role == StackRole::kThreadNow);
  std::vector<FoldedFrame> folded;
  bool follows_signal = false;
  for (size_t i = 0; i < frames.size(); ++i) {
    follows_signal |= frames[i].is_interrupted;
    if (is_kept[i]) folded.push_back({&frames[i], std::exchange(follows_signal, false)});
  }
  return folded;
}

void FoldRecursion(std::vector<FoldedFrame>& frames) {
  std::set<std::string> places;
  size_t recursions = 0;
  const std::vector<FoldedFrame> all = std::exchange(frames, {});
  for (const FoldedFrame& each : all) {
    const bool is_new = places.insert(each.frame->function + DescribeLocation(*each.frame)).second;
    if (is_new || each.follows_signal || &each == &all.back()) {
      frames.push_back({each.frame, each.follows_signal, std::exchange(recursions, 0)});
    } else {
      ++recursions;
    }
  }
}

}  // namespace waitgraph
