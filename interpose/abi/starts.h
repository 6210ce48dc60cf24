// The programs that are about to start. Whoever calls exec posts a note, and the new program's shim
// takes it back, so what is left has run without the shim. No step waits or makes a system call.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace waitgraph::protocol {

// As much of a program's name as the kernel keeps.
inline constexpr size_t kKeptNameSize = 15;

// The pid, or 0 where the process does not exist yet, above a hash of the name. Never 0.
using StartKey = uint64_t;

constexpr StartKey KeyOfStart(uint32_t pid, std::string_view name) {
  uint32_t hash = 0;
  for (size_t i = 0; i < std::min(name.size(), kKeptNameSize); ++i) {
    hash = (hash ^ static_cast<uint8_t>(name[i])) * 16'777'619;
  }
  return StartKey{pid} << 32 | hash | 1;
}

struct Starts {
  static constexpr uint32_t kCapacity = 4096;

  // Returns false if there is no room.
  bool Post(StartKey key, std::string_view path) {
    path.remove_prefix(path.size() - std::min(path.size(), sizeof(paths[0]) - 1));
    for (uint32_t i = 0; i < kCapacity; ++i) {
      if (!Replace(keys[i], 0, key)) continue;
      *std::ranges::copy(path, paths[i]).out = '\0';
      const std::atomic_ref end(used);
      for (uint32_t seen = end; seen <= i && !end.compare_exchange_weak(seen, i + 1);) continue;
      return true;
    }
    return false;
  }

  void TakeBack(StartKey key) {
    if (const StartKey pid = key >> 32; pid != 0) {
      // One exec posts twice if another library's wrapper makes it through ours.
      bool is_found = false;
      for (StartKey& posted : Used()) is_found |= Replace(posted, key, 0);
      if (is_found) return;
      // The name can differ, as when execvp hands a script to the shell.
      for (StartKey& posted : Used()) {
        const StartKey seen = std::atomic_ref(posted);
        if (seen >> 32 == pid && Replace(posted, seen, 0)) return;
      }
    }
    for (StartKey& posted : Used()) {
      if (Replace(posted, static_cast<uint32_t>(key), 0)) return;
    }
  }

  // A program that is killed while it loads cannot take its note back.
  void NoteSignalled(uint32_t pid) {
    const uint32_t index = std::atomic_ref(signals).fetch_add(1) % kCapacity;
    std::atomic_ref(signalled[index]).store(pid);
  }

  bool WasSignalled(StartKey key) const {
    const auto pid = static_cast<uint32_t>(key >> 32);
    return pid != 0 && std::ranges::find(signalled, pid) != std::end(signalled);
  }

  std::span<StartKey> Used() { return {keys, std::min(std::atomic_ref(used).load(), +kCapacity)}; }

  static bool Replace(StartKey& slot, StartKey from, StartKey to) {
    const std::atomic_ref shared(slot);
    return shared == from && shared.compare_exchange_strong(from, to);
  }

  uint32_t used;  // No key beyond these has ever been posted.
  StartKey keys[kCapacity];
  char paths[kCapacity][256];  // Absolute or a bare name, or the end of that.
  uint32_t signals;
  uint32_t signalled[kCapacity];  // The latest pids.
};

}  // namespace waitgraph::protocol
