// Raw system calls and small primitives. libc's wrappers would set errno, act as cancellation
// points, and may themselves be interposed.
#pragma once

#include <sys/mman.h>
#include <sys/syscall.h>

#include <cstddef>
#include <cstdint>
#include <type_traits>

#define WG_EXPORT extern "C" __attribute__((visibility("default")))
#define WG_INLINE inline __attribute__((always_inline))

namespace waitgraph::shim {

inline constexpr size_t kPageSize = 4096;  // The smallest.
#if defined(__x86_64__)
inline constexpr size_t kLargestPageSize = kPageSize;
#else
inline constexpr size_t kLargestPageSize = 65536;
#endif

// Bounds a wait for another thread's few instructions, in case that thread is stopped.
inline constexpr int kMaxYields = 10'000;

template <typename T>
WG_INLINE uint64_t AsWord(T value) {
  if constexpr (std::is_pointer_v<T> || std::is_null_pointer_v<T>) {
    return reinterpret_cast<uint64_t>(value);
  } else {
    return static_cast<uint64_t>(value);
  }
}

template <typename T>
WG_INLINE T* At(uint64_t address) {
  return reinterpret_cast<T*>(address);
}

// Returns the result, or the negated error number.
template <typename... Args>
WG_INLINE long Sys(long number, Args... args) {
  const uint64_t words[6] = {AsWord(args)...};
#if defined(__x86_64__)
  register uint64_t r10 asm("r10") = words[3];
  register uint64_t r8 asm("r8") = words[4];
  register uint64_t r9 asm("r9") = words[5];
  asm volatile("syscall"
               : "+a"(number)
               : "D"(words[0]), "S"(words[1]), "d"(words[2]), "r"(r10), "r"(r8), "r"(r9)
               : "rcx", "r11", "memory");
  return number;
#elif defined(__aarch64__)
  register long x8 asm("x8") = number;
  register uint64_t x0 asm("x0") = words[0];
  register uint64_t x1 asm("x1") = words[1];
  register uint64_t x2 asm("x2") = words[2];
  register uint64_t x3 asm("x3") = words[3];
  register uint64_t x4 asm("x4") = words[4];
  register uint64_t x5 asm("x5") = words[5];
  asm volatile("svc 0"
               : "+r"(x0)
               : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
               : "memory");
  return static_cast<long>(x0);
#else
#error "waitgraph supports x86-64 and aarch64 only"
#endif
}

inline int32_t OwnPid() { return static_cast<int32_t>(Sys(SYS_getpid)); }
inline int32_t OwnTid() { return static_cast<int32_t>(Sys(SYS_gettid)); }

// Writes a positive number with no terminator, and returns its end.
inline char* WriteNumber(char* start, int32_t number) {
  char* end = start;
  for (int32_t rest = number; rest > 0; rest /= 10) ++end;
  for (char* digit = end; digit != start; number /= 10)
    *--digit = static_cast<char>('0' + number % 10);
  return end;
}

// Zeroed private memory, or null.
inline void* MapPrivate(size_t size) {
  const long result =
      Sys(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return result < 0 ? nullptr : At<void>(AsWord(result));
}

// Orders this thread's stores for its own signal handlers and for every reader.
WG_INLINE void OrderStores() { __atomic_thread_fence(__ATOMIC_RELEASE); }

template <typename T>
WG_INLINE T Load(const T& shared) {
  T value;
  __atomic_load(&shared, &value, __ATOMIC_ACQUIRE);
  return value;
}

template <typename T>
WG_INLINE void Store(T& shared, std::type_identity_t<T> value) {
  __atomic_store(&shared, &value, __ATOMIC_RELEASE);
}

template <typename T>
WG_INLINE bool CompareAndSwap(T& shared, std::type_identity_t<T> from, std::type_identity_t<T> to) {
  return __atomic_compare_exchange(&shared, &from, &to, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

// Returns the value from before.
template <typename T>
WG_INLINE T Add(T& shared, std::type_identity_t<T> amount) {
  return __atomic_fetch_add(&shared, amount, __ATOMIC_ACQ_REL);
}

// Puts a record at the front of a list that is linked through `next`.
template <typename Record>
void Publish(uint64_t& list, Record& record) {
  do {
    record.next = Load(list);
  } while (!CompareAndSwap(list, record.next, AsWord(&record)));
}

WG_INLINE uint64_t Mix(uint64_t hash, uint64_t value) {
  return ((hash << 23 | hash >> 41) ^ value) * 0x9e3779b97f4a7c15;
}

}  // namespace waitgraph::shim
