// A fresh ledger for each test, with hooks that only note their calls.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "interpose/core/recording.h"

namespace waitgraph::shim {

using Addresses = std::vector<uint64_t>;

// Its stack pointer is in no stack and at the start of a page, so its site has no trail.
constexpr Caller CallerAt(uint64_t pc, uint64_t sp = 0x1000) { return {pc, sp, 0}; }
inline constexpr Caller kCaller = CallerAt(0x100);

// A mutex that exists only in the ledger.
ledger::Object LockAt(uint64_t address, int mode = 0);

// These open their own Recording.
void Take(const ledger::Object& lock, const Caller& caller = kCaller);
void Drop(uint64_t address);
Addresses Held();

// Adds a word to what Calls gives, as the hooks for locks, waits, joins and forks do.
void NoteCall(const std::string& word);

// Those since it was last asked, with spaces between them.
std::string Calls();

// Starts and joins a thread as the wrappers do. Its slot stays as it left it until the next one.
const ThreadSlot& RunThread(const std::function<void()>& body);

// What a forked child, which has a ledger of its own, returns from `body`.
int RunInChild(const std::function<int()>& body);

extern bool has_fake_monitor;

class WithLedger : public testing::Test {
 protected:
  WithLedger();

  static ledger::Slot& slot() { return thread_state.slot->shared; }
};

}  // namespace waitgraph::shim
