#include "libwaitgraph/symbols/frame_reader.h"

#include <algorithm>

#include "libwaitgraph/symbols/dwarf_entries.h"
#include "libwaitgraph/symbols/dwarf_expression.h"

namespace waitgraph::dwarf {
namespace {

// One value can lead to another, by a register that a callee has saved, an argument that a caller
// has passed on, or a pointer that is optimised out.
constexpr int kMaxLookups = 16;

struct Walk {
  Registers innermost;
  const Memory& memory;
  Symbolizer& symbolizer;
  Unwinder& unwinder;
  ScopeIndex& scopes;
  Backtrace trace;
};

constexpr uint64_t RegisterBit(size_t number) { return uint64_t{1} << number; }

// Whether it has one value for as long as it is in scope.
bool IsUnchanging(const Declared& declared) {
  const int tag = Tag(Referred(declared.entry, DW_AT_type).value_or(declared.entry));
  const Variable& variable = declared.variable;
  return variable.type->kind() == Type::Kind::kPointer &&
         (variable.name == "this" || variable.name == "self" || tag == DW_TAG_const_type ||
          tag == DW_TAG_reference_type);
}

// The inputs of one frame, either now or as they were when it was at another pc. Of the past, only
// what cannot have changed is known.
class FrameInputs final : public Inputs {
 public:
  FrameInputs(std::shared_ptr<const Walk> walk, size_t index)
      : walk_(std::move(walk)), index_(index), pc_(walk_->trace.pcs[index]) {}

  const Walk& walk() const { return *walk_; }
  Address pc() const { return pc_; }

  FrameInputs At(Address pc) const {
    FrameInputs earlier = *this;
    earlier.pc_ = pc;
    return earlier;
  }

  FrameInputs WithRegistersKept() const {
    FrameInputs kept = *this;
    kept.are_registers_kept_ = true;
    return kept;
  }

  const Conventions& machine() const { return walk_->symbolizer.conventions(); }
  uint64_t Bias() const override { return place().function.bias; }

  std::optional<uint64_t> Register(size_t number) const override {
    if (number >= machine().register_count || lookups_ > kMaxLookups) return std::nullopt;
    return IsPast() ? PastRegister(number) : PresentRegister(number);
  }

  std::optional<uint64_t> RegisterOnEntry(size_t number) const override {
    if (index_ + 1 == walk_->trace.pcs.size() || lookups_ > kMaxLookups) return std::nullopt;
    const FrameInputs caller = Lookup(index_ + 1);
    const std::optional<Dwarf_Die> site = walk_->scopes.CallSiteAt(caller.pc_);
    return site && IsCallOfThisFunction(*site) ? caller.Argument(number) : std::nullopt;
  }

  std::optional<uint64_t> FrameBase() const override {
    if (place().scopes.empty() || lookups_ > kMaxLookups) return std::nullopt;
    return Compute(ExpressionOf(place().function.entry, DW_AT_frame_base), Lookup(index_).At(pc_));
  }

  std::optional<uint64_t> CallersStackPointer() const override {
    if (index_ + 1 < walk_->trace.sps.size()) return Raw(walk_->trace.sps[index_ + 1]);
    // The walk may have ended here for want of a return address.
    const Address pc = walk_->trace.pcs[index_];
    for (const size_t number : {machine().stack_pointer, machine().frame_pointer}) {
      const std::optional<uint64_t> offset = walk_->unwinder.CallerOffsetFrom(number, pc);
      if (const auto base = offset ? PresentRegister(number) : std::nullopt) return *base + *offset;
    }
    return std::nullopt;
  }

  std::optional<uint64_t> Load(Address address, uint64_t size) const override {
    uint64_t word = 0;
    if (IsPast() || size > sizeof(word)) return std::nullopt;
    const auto bytes = std::as_writable_bytes(std::span(&word, 1)).first(size);
    return walk_->memory.ReadSome(address, bytes) == size ? std::optional(word) : std::nullopt;
  }

  std::optional<Value> ValueOf(Dwarf_Die variable) const override {
    const Type* type = walk_->scopes.types().TypeOf(variable);
    if (type == nullptr || lookups_ > kMaxLookups) return std::nullopt;
    return Lookup(index_).At(pc_).Read(variable, *type);
  }

  Value Read(Dwarf_Die variable, const Type& type) const {
    Dwarf_Attribute constant;
    Dwarf_Block bytes;
    if (dwarf_attr_integrate(&variable, DW_AT_const_value, &constant) != nullptr) {
      if (dwarf_formblock(&constant, &bytes) == 0) return {type, walk_->memory, PiecesOf(bytes)};
      const Value::Piece number{.size = sizeof(uint64_t),
                                .bits = Constant(variable, DW_AT_const_value)};
      return {type, walk_->memory, {number}};
    }
    std::vector<Value::Piece> pieces =
        Locate(ExpressionOf(variable, DW_AT_location), type.size(), *this);
    if (IsPast())
      std::erase_if(pieces, [](const auto& piece) { return piece.address.has_value(); });
    if (pieces.size() == 1 && pieces[0].address && pieces[0].offset == 0 &&
        pieces[0].size >= type.size()) {
      return {type, walk_->memory, *pieces[0].address};
    }
    return {type, walk_->memory, std::move(pieces)};
  }

  // What the call at this pc has passed in a register.
  std::optional<uint64_t> Argument(size_t number) const {
    const std::optional<Dwarf_Die> site = walk_->scopes.CallSiteAt(pc_);
    for (const Dwarf_Die& passed : site ? Children(*site) : std::vector<Dwarf_Die>()) {
      if (ExpressionOf(passed, DW_AT_location).SoleRegister() != number) continue;
      const bool is_standard = Tag(passed) == DW_TAG_call_site_parameter;
      return Compute(
          ExpressionOf(passed, is_standard ? DW_AT_call_value : DW_AT_GNU_call_site_value), *this);
    }
    return std::nullopt;
  }

 private:
  const Place& place() const { return walk_->scopes.PlaceAt(walk_->trace.pcs[index_]); }
  bool IsPast() const { return pc_ != walk_->trace.pcs[index_]; }

  FrameInputs Lookup(size_t index) const {
    FrameInputs next(walk_, index);
    next.lookups_ = lookups_ + 1;
    return next;
  }

  Expression ExpressionOf(Dwarf_Die entry, unsigned name) const {
    return Expression::Of(entry, name, Raw(pc_) - Bias());
  }

  // It is where the nearest callee has saved it or, if none has, still in the register.
  std::optional<uint64_t> PresentRegister(size_t number) const {
    if (number == machine().stack_pointer) return Raw(walk_->trace.sps[index_]);
    for (size_t callee = index_; callee-- > 0;) {
      const SavedRegisters& saved = walk_->unwinder.SavedAt(walk_->trace.pcs[callee]);
      if (const auto rule = saved.find(number); rule != saved.end()) {
        const std::vector<Value::Piece> where =
            Locate({rule->second}, sizeof(uint64_t), Lookup(callee));
        if (where.empty()) return std::nullopt;
        return where[0].address ? walk_->memory.Read<uint64_t>(*where[0].address) : where[0].bits;
      }
      if ((machine().callee_saved & RegisterBit(number)) == 0) return std::nullopt;
    }
    return walk_->innermost.ByNumber(number, machine());
  }

  std::optional<uint64_t> PastRegister(size_t number) const {
    const Address now = walk_->trace.pcs[index_];
    const std::optional<uint64_t> offset = walk_->unwinder.CallerOffsetFrom(number, pc_);
    if (const auto caller = offset ? CallersStackPointer() : std::nullopt) return *caller - *offset;
    if (are_registers_kept_ && (machine().callee_saved & RegisterBit(number)) != 0)
      return PresentRegister(number);
    const FrameInputs present = Lookup(index_);
    for (const Scope& scope : walk_->scopes.PlaceAt(now).scopes) {
      for (const Declared& each : scope.variables) {
        if (!IsUnchanging(each) || !IsInScope(each) ||
            ExpressionOf(each.entry, DW_AT_location).SoleRegister() != number) {
          continue;
        }
        if (const auto value = present.Read(each.entry, *each.variable.type).Number()) return value;
      }
    }
    return std::nullopt;
  }

  bool IsInScope(const Declared& variable) const {
    return std::ranges::any_of(walk_->scopes.PlaceAt(pc_).scopes, [&](const Scope& scope) {
      return std::ranges::any_of(scope.variables, [&](const Declared& each) {
        return each.entry.addr == variable.entry.addr;
      });
    });
  }

  // It is not if the callee has left by a tail call, with other arguments.
  bool IsCallOfThisFunction(Dwarf_Die site) const {
    const std::optional<Dwarf_Die> callee =
        Referred(site, Tag(site) == DW_TAG_call_site ? DW_AT_call_origin : DW_AT_abstract_origin);
    const Dwarf_Die own = place().function.entry;
    return callee && !place().scopes.empty() && OwnName(*callee) == OwnName(own) &&
           Text(*callee, DW_AT_linkage_name) == Text(own, DW_AT_linkage_name);
  }

  std::shared_ptr<const Walk> walk_;
  size_t index_;
  Address pc_;
  int lookups_ = 0;
  bool are_registers_kept_ = false;
};

Variable Bind(const Declared& declared, const FrameInputs& inputs) {
  Variable variable = declared.variable;
  variable.read = [&declared, inputs] {
    return inputs.Read(declared.entry, *declared.variable.type);
  };
  return variable;
}

// A parameter of an inlined call may have a location in any part of that call's code.
Value ReadInlinedParameter(const Declared& parameter, const FrameInputs& inputs, Dwarf_Die call) {
  const Type& type = *parameter.variable.type;
  for (const auto& [start, end] : ScopeIndex::RangesOf(call)) {
    for (const Dwarf_Addr pc : {start, end - 1}) {
      Value value = inputs.At(Address{pc + inputs.Bias()}).Read(parameter.entry, type);
      if (value.Number()) return value;
    }
  }
  return {type, inputs.walk().memory};
}

std::vector<CallInFrame> ListCalls(const FrameInputs& frame, Address inside, size_t depth);

void DescribeCallee(const FrameInputs& frame, const Scope& callee, bool is_inlined,
                    CallInFrame& call) {
  call.result = frame.walk().scopes.types().TypeOf(callee.entry);
  for (const Declared& declared : callee.variables) {
    if (!declared.variable.is_parameter) continue;
    call.parameters.push_back(declared.variable);
    call.parameters.back().read = [&declared, &callee, frame, is_inlined] {
      return is_inlined ? ReadInlinedParameter(declared, frame, callee.entry)
                        : Value(*declared.variable.type, frame.walk().memory);
    };
  }
}

std::optional<CallInFrame> DescribeCall(const FrameInputs& frame, const CallInCode& code,
                                        size_t depth) {
  const Walk& walk = frame.walk();
  const std::vector<Frame>& frames = walk.symbolizer.FramesAt(code.pc);
  if (frames.size() <= depth) return std::nullopt;
  CallInFrame call{.pc = code.pc, .line = frames[frames.size() - 1 - depth].line};
  if (code.inlined.addr == nullptr) {
    call.function = code.callee != Address{} ? walk.symbolizer.FramesAt(code.callee).back().function
                                             : code.import;
    call.is_current = code.pc == frame.pc();
    call.first_argument = [at = frame.At(code.pc)] {
      return at.Argument(at.machine().first_argument);
    };
    call.first_argument_if_kept = [at = frame.At(code.pc).WithRegistersKept()] {
      return at.Argument(at.machine().first_argument);
    };
    const std::vector<Scope>& callee = walk.scopes.PlaceAt(code.callee).scopes;
    if (!callee.empty()) DescribeCallee(frame, callee.front(), /*is_inlined=*/false, call);
    return call;
  }
  const std::vector<Scope>& scopes = walk.scopes.PlaceAt(code.pc).scopes;
  if (scopes.size() != frames.size() || scopes.size() <= depth + 1 ||
      scopes[depth + 1].entry.addr != code.inlined.addr) {
    return std::nullopt;
  }
  call.function = frames[frames.size() - 2 - depth].function;
  Dwarf_Die inlined = code.inlined;
  call.is_current = dwarf_haspc(&inlined, Raw(frame.pc()) - frame.Bias()) == 1;
  DescribeCallee(frame, scopes[depth + 1], /*is_inlined=*/true, call);
  if (!call.parameters.empty()) {
    call.first_argument = [read = call.parameters.front().read] { return read().Number(); };
    call.first_argument_if_kept = [&callee = scopes[depth + 1], kept = frame.WithRegistersKept()] {
      return ReadInlinedParameter(callee.variables.front(), kept, callee.entry).Number();
    };
  }
  call.calls = [frame, pc = code.pc, depth] { return ListCalls(frame, pc, depth + 1); };
  return call;
}

std::vector<CallInFrame> ListCalls(const FrameInputs& frame, Address inside, size_t depth) {
  std::vector<CallInFrame> calls;
  for (const CallInCode& code : frame.walk().scopes.CallsIn(inside, depth, frame.walk().memory)) {
    if (auto call = DescribeCall(frame, code, depth)) calls.push_back(*std::move(call));
  }
  std::ranges::stable_sort(calls, {},
                           [](const auto& call) { return std::pair(call.line, call.pc); });
  return calls;
}

}  // namespace
}  // namespace waitgraph::dwarf

namespace waitgraph {

LiveStack ReadLiveStack(const Registers& registers, const Memory& memory, Symbolizer& symbolizer,
                        Unwinder& unwinder, dwarf::ScopeIndex& scopes, size_t max_frames) {
  const auto walk = std::make_shared<const dwarf::Walk>(
      dwarf::Walk{registers, memory, symbolizer, unwinder, scopes,
                  symbolizer.Unwind(registers, memory, max_frames)});
  const Backtrace& trace = walk->trace;
  const Conventions& machine = symbolizer.conventions();
  uint64_t unknown = machine.callee_saved;
  for (size_t number = 0; number < machine.register_count; ++number) {
    if (registers.ByNumber(number, machine)) unknown &= ~dwarf::RegisterBit(number);
  }
  LiveStack stack{.is_complete = trace.is_complete};
  for (size_t i = 0; i < trace.pcs.size(); ++i) {
    const Address pc = trace.pcs[i];
    const dwarf::FrameInputs inputs(walk, i);
    const std::vector<Frame>& frames = symbolizer.FramesAt(pc);
    const std::vector<dwarf::Scope>& described = scopes.PlaceAt(pc).scopes;
    for (size_t depth = frames.size(); depth-- > 0;) {
      LiveFrame& live =
          stack.frames.emplace_back(LiveFrame{.frame = &frames[frames.size() - 1 - depth],
                                              .pc = pc,
                                              .sp = trace.sps[i],
                                              .has_all_registers = unknown == 0});
      if (described.size() != frames.size()) continue;
      for (const dwarf::Declared& declared : described[depth].variables)
        live.variables.push_back(dwarf::Bind(declared, inputs));
      live.calls = [inputs, pc, depth] { return dwarf::ListCalls(inputs, pc, depth); };
    }
    for (const auto& [number, rule] : unwinder.SavedAt(pc)) unknown &= ~dwarf::RegisterBit(number);
  }
  return stack;
}

}  // namespace waitgraph
