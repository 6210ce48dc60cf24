// Where 64-bit CPython, built with the GIL, keeps what is read of it. Fields have CPython's names.
// tests/scenarios/python_test.cc checks each row against the real interpreter.
#pragma once

#include <array>
#include <cstdint>

namespace waitgraph::cpython {

// The same in every release below.
inline constexpr uint64_t kObType = 8;
inline constexpr uint64_t kObSize = 16;  // Also the length of a string.
inline constexpr uint64_t kStringState = 32;
inline constexpr uint64_t kBytesData = 32;
inline constexpr uint64_t kTpName = 24;
inline constexpr uint64_t kTpBasicSize = 32;
inline constexpr uint64_t kTpFlags = 168;
inline constexpr uint64_t kTpBase = 256;
inline constexpr uint64_t kDictKeys = 32;
inline constexpr uint64_t kDictValues = 40;
inline constexpr uint64_t kManagedDictBefore = 24;
inline constexpr uint64_t kReferent = 16;  // Of a cell, a weak reference, and a module's dict.
inline constexpr uint64_t kMethodFunction = 16;  // A function, or a built-in one's PyMethodDef.
inline constexpr uint64_t kMethodSelf = 24;
inline constexpr uint64_t kFunctionName = 32;
inline constexpr uint64_t kDescriptorName = 24;
inline constexpr uint64_t kCoNames = 32;
inline constexpr uint64_t kCoExceptionTable = 40;
inline constexpr uint64_t kCoLocalsPlusNames = 96;
inline constexpr uint64_t kCoFilename = 112;
inline constexpr uint64_t kCoQualname = 128;
inline constexpr uint64_t kCoLineTable = 136;
inline constexpr uint64_t kThreadNext = 8;
inline constexpr uint64_t kFrameInstruction = 56;
inline constexpr uint64_t kLockBody = 16;  // A pointer to a semaphore, or a PyMutex.
inline constexpr uint64_t kRlockOwner = 24;

// The way from _PyRuntime to each thread's state. It moves between patch releases since 3.13, so
// there these are the places in _Py_DebugOffsets that hold the offsets.
struct ThreadPath {
  uint64_t interpreters_head;
  uint64_t next_interpreter;
  uint64_t threads_head;
  uint64_t thread_id;
  uint64_t current_frame;  // Before 3.13, that of the _PyCFrame which has it.
};

// Where an instance keeps its attributes until it is given a dict.
enum class Values { kPointerBeforeDict, kTaggedInPlaceOfDict, kInline };

struct Layout {
  uint64_t minor_version;
  bool has_debug_offsets;
  ThreadPath path;
  uint64_t cframe_current;
  uint64_t cframe_previous;  // Only 3.11 needs it. Later ones have entry frames.
  uint64_t on_delete_data;   // The lock that a join waits for, before 3.13.
  uint64_t frame_code;
  uint64_t frame_globals;
  uint64_t frame_previous;
  uint64_t frame_entry_mark;  // is_entry in 3.11, and then the owner.
  uint64_t frame_slots;
  uint64_t co_stacksize;  // co_firstlineno follows.
  uint64_t co_code;
  uint64_t ascii_data;
  uint64_t unicode_data;
  uint64_t tuple_items;
  uint64_t ht_cached_keys;
  Values values;
};

// clang-format off
inline constexpr std::array<Layout, 4> kLayouts = {{
    //          path                     cframe join frame               code     strings tuple keys
    {11, false, {40,  0, 16, 152,  56},  8, 16, 192, 32,  8, 48, 68, 72, 68, 184, 48, 72, 24, 872, Values::kPointerBeforeDict},
    {12, false, {40,  0, 72, 136,  56},  0,  0, 176,  0, 24,  8, 70, 72, 64, 192, 40, 56, 24, 880, Values::kTaggedInPlaceOfDict},
    {13, true,  {40, 64, 72, 192, 184},  0,  0,   0,  0, 24,  8, 70, 72, 64, 200, 40, 56, 24, 880, Values::kInline},
    {14, true,  {40, 64, 72, 216, 208},  0,  0,   0,  0, 24,  8, 74, 80, 64, 208, 40, 56, 32, 880, Values::kInline},
}};
// clang-format on

// From 3.13, what a join waits for is the last field of this part of a ThreadHandle.
struct ThreadHandleTail {
  uint64_t ident;
  uint64_t os_handle;
  int32_t has_os_handle;
  int32_t state;
  uint8_t mutex;
  uint8_t is_exiting;
};

// A thread that waits for a PyMutex or a PyEvent sleeps on a semaphore of its own, which follows
// the address of that byte.
inline constexpr uint64_t kParkedOnBefore = 8;
inline constexpr uint8_t kHasParked = 2;

}  // namespace waitgraph::cpython
