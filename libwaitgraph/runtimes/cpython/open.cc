#include "libwaitgraph/runtimes/cpython/open.h"

#include <algorithm>
#include <cstring>

#include "libwaitgraph/runtimes/cpython/waits.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph::cpython {
namespace {

class Process final : public Interpreter {
 public:
  Process(const Scene& scene, const Layout& layout, Address runtime, const ThreadPath& path)
      : objects_(scene, layout), threads_(objects_, runtime, path), waits_(objects_, threads_) {}

  std::vector<Activation> StackOf(pid_t thread) override {
    std::vector<Activation> stack;
    for (const Call& call : threads_.CallsOf(thread).calls) {
      if (stack.empty() || stack.back().on_native_stack != call.on_native_stack)
        stack.push_back({call.on_native_stack});
      stack.back().frames.push_back(call.Describe());
    }
    return stack;
  }

  std::string NameOf(pid_t thread) override { return waits_.NameOfThread(thread); }

  std::optional<InterpretedWait> ExplainWait(pid_t thread, Address semaphore) override {
    return waits_.Explain(thread, semaphore);
  }

 private:
  Objects objects_;
  Threads threads_;
  Waits waits_;
};

std::optional<ThreadPath> PathOf(const Layout& layout, const Memory& memory, Address runtime) {
  struct DebugHeader {
    std::array<char, 8> cookie;
    uint64_t version;
    uint64_t is_free_threaded;
  };
  if (!layout.has_debug_offsets) return layout.path;
  const std::optional<DebugHeader> header = memory.Read<DebugHeader>(runtime);
  if (!header || std::string_view(header->cookie.data(), header->cookie.size()) != "xdebugpy" ||
      header->is_free_threaded != 0) {
    return std::nullopt;
  }
  ThreadPath path = layout.path;
  for (uint64_t* field : {&path.interpreters_head, &path.next_interpreter, &path.threads_head,
                          &path.thread_id, &path.current_frame}) {
    *field = memory.Read<uint64_t>(runtime + *field).value_or(0);
  }
  return path;
}

std::shared_ptr<Interpreter> OpenModule(const Scene& scene, Address module) {
  const std::optional<Address> runtime = scene.symbols().AddressOf("_PyRuntime", module);
  const auto version = runtime ? scene.symbols().AddressOf("Py_Version", module) : std::nullopt;
  if (!runtime || !version) return nullptr;
  uint32_t number = 0;
  const std::string bytes = ReadConstant(scene, *version, sizeof(number));
  std::memcpy(&number, bytes.data(), bytes.size());
  const auto* layout = std::ranges::find(kLayouts, number >> 16 & 255, &Layout::minor_version);
  if (number >> 24 != 3 || layout == kLayouts.end()) return nullptr;
  const std::optional<ThreadPath> path = PathOf(*layout, scene.memory, *runtime);
  return path ? std::make_shared<Process>(scene, *layout, *runtime, *path) : nullptr;
}

}  // namespace

std::shared_ptr<Interpreter> Open(const Scene& scene) {
  // The program is mapped first, and may have the interpreter linked in under any name.
  bool is_program = true;
  for (const Mapping& mapping : scene.process.mappings()) {
    if (mapping.offset != 0 || !mapping.path.starts_with('/')) continue;
    const std::string_view name = BaseName(mapping.path);
    const bool may_be_python =
        name.starts_with("python") || name.starts_with("libpython3") ||
        (is_program && scene.symbols().HasSection(".PyRuntime", mapping.start));
    is_program = false;
    if (!may_be_python) continue;
    if (auto interpreter = OpenModule(scene, mapping.start)) return interpreter;
  }
  return nullptr;
}

}  // namespace waitgraph::cpython
