#include "libwaitgraph/runtimes/cpython/threads.h"

#include <algorithm>
#include <set>

#include "libwaitgraph/runtimes/cpython/code_tables.h"
#include "libwaitgraph/runtimes/runtimes.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph::cpython {
namespace {

constexpr size_t kMaxStates = 1 << 16;
constexpr size_t kMaxCalls = 2048;
constexpr uint32_t kMaxStackSlots = 4096;
constexpr uint8_t kFirstEntryOwner = 3;
constexpr uint64_t kReferenceTags = 3;

bool IsStandardLibrary(std::string_view file) {
  return file.starts_with("<frozen ") ||
         ((Contains(file, "/lib/python3.") || Contains(file, "/lib64/python3.")) &&
          !Contains(file, "-packages/"));
}

}  // namespace

InterpretedFrame Call::Describe() const {
  return {code->function, code->file, LineAt(code->line_table, code->first_line, position),
          code->is_standard};
}

Threads::Threads(Objects& objects, Address runtime, const ThreadPath& path)
    : objects_(objects), path_(path) {
  const Scene& scene = objects.scene();
  std::set<Address> seen = {Address{}};
  const auto is_new = [&](Address at) {
    return seen.size() < kMaxStates && seen.insert(at).second;
  };
  for (Address interpreter = objects.Pointer(runtime + path.interpreters_head); is_new(interpreter);
       interpreter = objects.Pointer(interpreter + path.next_interpreter)) {
    for (Address state = objects.Pointer(interpreter + path.threads_head); is_new(state);
         state = objects.Pointer(state + kThreadNext)) {
      const Address handle = objects.Pointer(state + path.thread_id);
      states_.push_back({state, handle, scene.runtimes.TidOf(scene.memory, handle).value_or(0)});
    }
  }
}

// Null if it is no code object.
const Code* Threads::CodeAt(Address code) {
  if (const auto known = codes_.find(code); known != codes_.end()) return &known->second;
  const auto sizes =
      objects_.scene().memory.Read<std::array<int32_t, 2>>(code + objects_.layout().co_stacksize);
  if (!sizes || !objects_.IsA(code, "code")) return nullptr;
  const auto field = [&](uint64_t offset) { return objects_.Pointer(code + offset); };
  Code read{.function = objects_.Text(field(kCoQualname)),
            .file = objects_.Text(field(kCoFilename)),
            .first_line = sizes->back(),
            .stack_size = std::min(static_cast<uint32_t>(sizes->front()), kMaxStackSlots),
            .line_table = objects_.Bytes(field(kCoLineTable)),
            .exception_table = objects_.Bytes(field(kCoExceptionTable)),
            .local_names = objects_.Items(field(kCoLocalsPlusNames)),
            .other_names = objects_.Items(field(kCoNames))};
  if (read.function.empty() || read.file.empty()) return nullptr;
  read.is_standard = IsStandardLibrary(read.file);
  return &(codes_[code] = std::move(read));
}

// Each call of the interpreter leaves something on the native stack: a _PyCFrame in 3.11, and
// since then an entry frame, which is the caller of the frames that it runs.
void Threads::ReadCalls(Address state, Calls& into) {
  const Layout& layout = objects_.layout();
  const bool has_entry_frames = layout.cframe_previous == 0;
  Address cframe = objects_.Pointer(state + path_.current_frame);
  Address frame =
      layout.has_debug_offsets ? cframe : objects_.Pointer(cframe + layout.cframe_current);
  size_t placed = into.calls.size();
  const auto place_at = [&](Address native) {
    for (; placed < into.calls.size(); ++placed) into.calls[placed].on_native_stack = native;
  };
  for (std::set<Address> seen; frame != Address{};
       frame = objects_.Pointer(frame + layout.frame_previous)) {
    const auto mark = objects_.scene().memory.Read<uint8_t>(frame + layout.frame_entry_mark);
    if (!mark || seen.size() == kMaxCalls || !seen.insert(frame).second) break;
    if (has_entry_frames && *mark >= kFirstEntryOwner) {
      place_at(frame);
      continue;
    }
    const Address object{Raw(objects_.Pointer(frame + layout.frame_code)) & ~kReferenceTags};
    const Code* code = CodeAt(object);
    if (code == nullptr) break;
    const uint64_t offset =
        Raw(objects_.Pointer(frame + kFrameInstruction)) - Raw(object + layout.co_code);
    // The interpreter's own stub below a constructor has its name for a file.
    if (code->file != code->function) into.calls.push_back({frame, code, offset / 2});
    if (!has_entry_frames && *mark != 0) {
      place_at(cframe);
      cframe = objects_.Pointer(cframe + layout.cframe_previous);
    }
  }
  into.is_whole = into.is_whole && frame == Address{} && placed == into.calls.size();
}

Calls Threads::CallsOf(pid_t tid) {
  Calls all;
  for (const State& state : states_) {
    if (state.tid == tid && tid != 0) ReadCalls(state.address, all);
  }
  // One interpreter may have called another.
  if (all.is_whole && std::ranges::count(states_, tid, &State::tid) > 1)
    std::ranges::stable_sort(all.calls, {}, &Call::on_native_stack);
  return all;
}

std::vector<Address> Threads::Slots(const Call& call, size_t first, size_t count) const {
  std::vector<Address> slots = objects_.scene().memory.ReadArray<Address>(
      call.frame + objects_.layout().frame_slots + first * sizeof(Address), count);
  for (Address& slot : slots) slot = Address{Raw(slot) & ~kReferenceTags};
  return slots;
}

std::vector<Address> Threads::Locals(const Call& call) const {
  std::vector<Address> locals = Slots(call, 0, call.code->local_names.size());
  for (Address& local : locals) {
    if (objects_.TypeName(local) == "cell") local = objects_.Pointer(local + kReferent);
  }
  return locals;
}

std::vector<Address> Threads::ValueStack(const Call& call) const {
  return Slots(call, call.code->local_names.size(), call.code->stack_size);
}

std::vector<Binding> Threads::BindingsOf(const Call& call) {
  constexpr size_t kMaxBindings = 256;
  std::vector<Binding> bindings;
  // Names in code are interned, so the same name is the same object.
  const auto add_used = [&](Address owner, const std::vector<Objects::Entry>& entries) {
    for (const Objects::Entry& entry : entries) {
      if (entry.value != Address{} && std::ranges::count(call.code->other_names, entry.key) > 0)
        bindings.push_back({owner, entry.key, entry.value});
    }
  };
  add_used({}, objects_.Entries(objects_.Pointer(call.frame + objects_.layout().frame_globals)));
  const std::vector<Address> locals = Locals(call);
  std::set<Address> opened;
  const auto open = [&](Address owner) {
    if (opened.insert(owner).second) add_used(owner, objects_.Attributes(owner));
  };
  for (const Address local : locals) open(local);
  // It grows meanwhile, which follows paths such as self.pool.lock.
  for (size_t i = 0; i < std::min(bindings.size(), kMaxBindings); ++i) open(bindings[i].value);
  for (size_t i = 0; i < locals.size(); ++i)
    bindings.push_back({{}, call.code->local_names[i], locals[i]});
  return bindings;
}

}  // namespace waitgraph::cpython
