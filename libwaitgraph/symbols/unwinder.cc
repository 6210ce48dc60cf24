#include "libwaitgraph/symbols/unwinder.h"

#include <dwarf.h>

#include <cstdlib>
#include <cstring>
#include <memory>

#include "libwaitgraph/symbols/debug_info.h"

namespace waitgraph {
namespace {

constexpr pid_t kOnlyThread = 1;
constexpr size_t kWindowWords = 512;

using FrameRules = std::unique_ptr<Dwarf_Frame, decltype(&std::free)>;

FrameRules RulesAt(Dwfl* dwfl, Address pc) {
  Dwfl_Module* module = dwfl_addrmodule(dwfl, Raw(pc));
  Dwarf_Frame* frame = nullptr;
  for (auto* table_of : {dwfl_module_eh_cfi, dwfl_module_dwarf_cfi}) {
    Dwarf_Addr bias = 0;
    if (table_of == dwfl_module_dwarf_cfi) DebugInfoOf(module, &bias);
    Dwarf_CFI* table = module != nullptr ? table_of(module, &bias) : nullptr;
    if (table != nullptr && dwarf_cfi_addrframe(table, Raw(pc) - bias, &frame) == 0) break;
  }
  return {frame, std::free};
}

struct RegisterRule {
  bool is_unchanged = false;
  std::optional<uint64_t> offset;  // If it is saved there, from the caller's stack pointer.
};

RegisterRule RuleOf(Dwarf_Frame* rules, size_t number) {
  std::array<Dwarf_Op, 3> scratch{};
  Dwarf_Op* rule = nullptr;
  size_t count = 0;
  if (dwarf_frame_register(rules, static_cast<int>(number), scratch.data(), &rule, &count) != 0)
    return {};
  if (count == 2 && rule[0].atom == DW_OP_call_frame_cfa && rule[1].atom == DW_OP_plus_uconst)
    return {.offset = rule[1].number};
  return {.is_unchanged = count == 0 && rule == nullptr};
}

// libdwfl takes the architecture from an ELF file, and no module's file is sure to exist.
template <uint16_t kMachine>
Elf* ArchitectureSample() {
  static Elf64_Ehdr header = {
      .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
      .e_type = ET_DYN,
      .e_machine = kMachine,
      .e_version = EV_CURRENT};
  static Elf* const sample = elf_memory(reinterpret_cast<char*>(&header), sizeof(header));
  return sample;
}

// A walk needs only addresses, and libdw takes a signature for part of one.
uint64_t WithoutSignature(uint64_t word, const Conventions& machine) {
  return machine.is_x86() ? word : word & kAddressBits;
}

// musl calls a program's code from few places but the start of a thread.
bool IsMuslsStart(Dwfl* dwfl, Address pc) {
  Dwfl_Module* module = dwfl_addrmodule(dwfl, Raw(pc));
  if (module == nullptr) return false;
  const char* file =
      dwfl_module_info(module, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
  if (std::strstr(file, "musl") != nullptr) return true;
  const char* function = dwfl_module_addrname(module, Raw(pc));
  const std::string_view name = function != nullptr ? function : "";
  return name == "start" || name == "start_c11" || name == "libc_start_main_stage2";
}

}  // namespace

Unwinder::Unwinder(Dwfl* dwfl, const Conventions& conventions)
    : dwfl_(dwfl), conventions_(conventions) {
  static constexpr Dwfl_Thread_Callbacks kCallbacks = {
      .next_thread = [](Dwfl*, void*, void**) { return 0; },
      .get_thread =
          [](Dwfl*, pid_t, void* self, void** thread) {
            *thread = self;
            return true;
          },
      .memory_read =
          [](Dwfl*, Dwarf_Addr address, Dwarf_Word* word, void* self) {
            return static_cast<Unwinder*>(self)->ReadWord(Address{address}, *word);
          },
      .set_initial_registers =
          [](Dwfl_Thread* thread, void* self) {
            const Registers& registers = *static_cast<Unwinder*>(self)->registers_;
            const Conventions& machine = static_cast<Unwinder*>(self)->conventions_;
            for (size_t number = 0; number < machine.register_count; ++number) {
              const std::optional<uint64_t> value = registers.ByNumber(number, machine);
              if (!value) continue;
              const uint64_t word = WithoutSignature(*value, machine);
              dwfl_thread_state_registers(thread, static_cast<int>(number), 1, &word);
            }
            dwfl_thread_state_register_pc(thread, Raw(registers.pc));
            return true;
          }};
  dwfl_attach_state(
      dwfl,
      conventions.is_x86() ? ArchitectureSample<EM_X86_64>() : ArchitectureSample<EM_AARCH64>(),
      kOnlyThread, &kCallbacks, this);
}

Backtrace Unwinder::Unwind(const Registers& registers, const Memory& stack, size_t max_frames) {
  registers_ = &registers;
  stack_ = &stack;
  window_.clear();
  std::optional<Backtrace> trace = UnwindPlainly(max_frames);
  return trace ? *std::move(trace) : UnwindByLibdwfl(max_frames);
}

std::optional<Unwinder::PlainStep> Unwinder::ReadPlainStep(Address pc) const {
  const FrameRules rules = RulesAt(dwfl_, pc);
  if (rules == nullptr) return std::nullopt;
  bool is_signal = false;
  const int return_register = dwarf_frame_info(rules.get(), nullptr, nullptr, &is_signal);
  if (is_signal) return std::nullopt;
  if (IsOutermost(pc)) return PlainStep{.is_outermost = true};
  const auto from_stack = CallerOffsetFrom(conventions_.stack_pointer, pc);
  const auto from_frame = CallerOffsetFrom(conventions_.frame_pointer, pc);
  const RegisterRule caller = RuleOf(rules.get(), static_cast<size_t>(return_register));
  const RegisterRule frame = RuleOf(rules.get(), conventions_.frame_pointer);
  if ((!from_stack && !from_frame) || !caller.offset || (!frame.offset && !frame.is_unchanged) ||
      RuleOf(rules.get(), conventions_.stack_pointer).offset) {
    return std::nullopt;
  }
  return PlainStep{.is_from_frame_pointer = !from_stack,
                   .caller_offset = from_stack ? *from_stack : *from_frame,
                   .return_offset = *caller.offset,
                   .frame_pointer_offset = frame.offset};
}

std::optional<Backtrace> Unwinder::UnwindPlainly(size_t max_frames) {
  Backtrace trace{{registers_->pc}, {registers_->sp()}};
  std::optional<uint64_t> frame_pointer = registers_->frame_pointer;
  for (;;) {
    const auto [entry, is_new] = steps_.try_emplace(trace.pcs.back());
    if (is_new) entry->second = ReadPlainStep(trace.pcs.back());
    const std::optional<PlainStep>& step = entry->second;
    if (!step) return std::nullopt;
    trace.is_complete = step->is_outermost;
    if (trace.is_complete || trace.pcs.size() >= max_frames) return trace;
    if (step->is_from_frame_pointer && !frame_pointer) return std::nullopt;
    const Address caller =
        (step->is_from_frame_pointer ? Address{*frame_pointer} : trace.sps.back()) +
        step->caller_offset;
    Dwarf_Word word = 0;
    if (step->frame_pointer_offset) {
      if (!ReadWord(caller + *step->frame_pointer_offset, word)) return std::nullopt;
      frame_pointer = word;
    }
    if (!ReadWord(caller + step->return_offset, word) || word == 0) return std::nullopt;
    trace.pcs.push_back(Address{word - 1});
    trace.sps.push_back(caller);
  }
}

Backtrace Unwinder::UnwindByLibdwfl(size_t max_frames) {
  struct Walk {
    Backtrace trace;
    size_t max_frames;
    unsigned stack_pointer;
    bool was_exact = false;
  } walk{{}, max_frames, static_cast<unsigned>(conventions_.stack_pointer)};
  const auto visit = [](Dwfl_Frame* frame, void* raw_walk) -> int {
    auto& [trace, limit, stack_pointer, was_exact] = *static_cast<Walk*>(raw_walk);
    Dwarf_Addr pc = 0;
    bool is_exact = false;
    if (!dwfl_frame_pc(frame, &pc, &is_exact) || pc == 0) return DWARF_CB_ABORT;
    Dwarf_Word sp = 0;
    dwfl_frame_reg(frame, stack_pointer, &sp);
    // libdwfl calls both a signal frame and the frame beyond it exact.
    if (is_exact && was_exact && trace.pcs.size() > 1)
      trace.interrupted.push_back(trace.pcs.size());
    was_exact =
        is_exact && (trace.interrupted.empty() || trace.interrupted.back() != trace.pcs.size());
    trace.pcs.push_back(Address{is_exact ? pc : pc - 1});
    trace.sps.push_back(Address{sp});
    return trace.pcs.size() < limit ? DWARF_CB_OK : DWARF_CB_ABORT;
  };
  dwfl_getthread_frames(dwfl_, kOnlyThread, visit, &walk);
  if (walk.trace.pcs.empty()) walk.trace = {{registers_->pc}, {registers_->sp()}};
  // libdwfl ends in the same way at the true end and where a register is unknown.
  walk.trace.is_complete = IsOutermost(walk.trace.pcs.back());
  return walk.trace;
}

std::optional<uint64_t> Unwinder::CallerOffsetFrom(size_t register_number, Address pc) const {
  const FrameRules rules = RulesAt(dwfl_, pc);
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  const bool is_used = rules != nullptr && dwarf_frame_cfa(rules.get(), &operations, &count) == 0 &&
                       count == 1 && operations->atom == DW_OP_bregx &&
                       operations->number == register_number;
  return is_used ? std::optional(operations->number2) : std::nullopt;
}

bool Unwinder::HasTables(Address pc) {
  const auto [entry, is_new] = has_tables_.try_emplace(pc);
  if (is_new) entry->second = RulesAt(dwfl_, pc) != nullptr;
  return entry->second;
}

bool Unwinder::KeepsFramePointer(Address pc) const {
  if (conventions_.caller_above_frame_pointer) {
    return CallerOffsetFrom(conventions_.frame_pointer, pc) ==
           conventions_.caller_above_frame_pointer;
  }
  // These tables show only that the frame pointer was saved.
  const FrameRules rules = RulesAt(dwfl_, pc);
  std::array<Dwarf_Op, 3> scratch{};
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  return rules != nullptr &&
         dwarf_frame_register(rules.get(), static_cast<int>(conventions_.frame_pointer),
                              scratch.data(), &operations, &count) == 0 &&
         count > 0;
}

const SavedRegisters& Unwinder::SavedAt(Address pc) {
  const auto [entry, is_new] = saved_.try_emplace(pc);
  if (!is_new) return entry->second;
  const FrameRules rules = RulesAt(dwfl_, pc);
  for (size_t number = 0; number < conventions_.register_count; ++number) {
    std::array<Dwarf_Op, 3> scratch{};
    Dwarf_Op* operations = nullptr;
    size_t count = 0;
    if (rules == nullptr || dwarf_frame_register(rules.get(), static_cast<int>(number),
                                                 scratch.data(), &operations, &count) != 0) {
      entry->second[number] = {};
    } else if (count > 0) {
      entry->second[number].assign(operations, operations + count);
    }
  }
  return entry->second;
}

bool Unwinder::IsOutermost(Address pc) const {
  const FrameRules rules = RulesAt(dwfl_, pc);
  if (rules == nullptr) return IsMuslsStart(dwfl_, pc);
  const int return_register = dwarf_frame_info(rules.get(), nullptr, nullptr, nullptr);
  std::array<Dwarf_Op, 3> scratch{};
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  return dwarf_frame_register(rules.get(), return_register, scratch.data(), &operations, &count) ==
             0 &&
         count == 0 && operations != nullptr;
}

bool Unwinder::ReadWord(Address address, Dwarf_Word& word) {
  uint64_t offset = Raw(address) - Raw(window_start_);
  if (offset / sizeof(word) >= window_.size() || offset % sizeof(word) != 0) {
    window_ = stack_->ReadArray<uint64_t>(address, kWindowWords);
    window_start_ = address;
    offset = 0;
  }
  if (window_.empty()) return false;
  word = WithoutSignature(window_[offset / sizeof(word)], conventions_);
  return true;
}

}  // namespace waitgraph
