// libpq: which backend a thread waits on, and who last used each connection.
#include "interpose/annotations/claims.h"
#include "interpose/core/record_table.h"
#include "interpose/core/stamp.h"
#include "interpose/platform/late.h"
#include "interpose/platform/text.h"
#include "interpose/platform/unwind_guard.h"

namespace waitgraph::shim {
namespace {

using ledger::Role;

// One function, as one place in the program is linked to it.
struct Binding {
  void* function;
  int (*backend_pid)(const void*);
  const char* (*database)(const void*);
};

constexpr size_t kMaxBindings = 1024;

RecordTable<Binding, 11> known_bindings;
Binding bindings[kMaxBindings];
size_t binding_count;

// A connection must go back to the copy of libpq that made it, and a process may have several.
Binding Bind(const char* name, uint64_t pc) {
  const uint64_t key = Mix(Mix(Mix(0, pc), AsWord(name)), UnloadCount());
  if (const Binding* known = known_bindings.Find(key)) return *known;
  Binding binding{FindLinkedSymbol(name, pc), nullptr, nullptr};
  if (binding.function == nullptr) return {MissingFunction(), nullptr, nullptr};
  const uint64_t library = AsWord(binding.function);
  binding.backend_pid =
      reinterpret_cast<decltype(binding.backend_pid)>(FindLinkedSymbol("PQbackendPID", library));
  binding.database =
      reinterpret_cast<decltype(binding.database)>(FindLinkedSymbol("PQdb", library));
  if (const size_t index = Add(binding_count, 1); index < kMaxBindings) {
    bindings[index] = binding;
    known_bindings.FindOrCreate(key, [index] { return &bindings[index]; });
  }
  return binding;
}

uint64_t KeyOfConnection(const void* connection) { return AsWord(connection) << 1; }

// Returns whether the thread now counts as waiting.
bool UseConnection(const void* connection, const Binding& libpq, Role role, const Caller& caller) {
  if (connection == nullptr || libpq.backend_pid == nullptr || libpq.database == nullptr)
    return false;
  const int backend = libpq.backend_pid(connection);
  const char* database = libpq.database(connection);
  const Recording recording;
  if (!recording || backend <= 0) return false;
  const Locked locked(recording, ClaimsLock());
  if (!locked) return false;
  Claim* claim = FindClaim(KeyOfConnection(connection));
  // libpq calls its own functions.
  if (claim != nullptr && claim->role == Role::kWaits && caller.sp < claim->wait_sp) return false;
  if (claim == nullptr) claim = NewClaim(KeyOfConnection(connection));
  if (claim == nullptr) return false;
  claim->subject = ObjectAt(At<void>(AsWord(backend)), ledger::Kind::kSessionReply);
  claim->wait_sp = caller.sp;
  CopyName(claim->name.text, database);
  Stake(recording, *claim, role, caller);
  return role == Role::kWaits;
}

template <typename Change>
void ChangeConnection(const void* connection, Change change) {
  const Recording recording;
  if (!recording) return;
  const Locked locked(recording, ClaimsLock());
  if (Claim* claim = locked ? FindClaim(KeyOfConnection(connection)) : nullptr) change(*claim);
}

template <typename Result, typename... Args>
Result CallLibpq(const char* name, Role role, const Caller& caller, void* connection,
                 Args... args) {
  const Binding libpq = Bind(name, caller.pc);
  const auto call = [&] {
    return reinterpret_cast<Result (*)(void*, Args...)>(libpq.function)(connection, args...);
  };
  if (!UseConnection(connection, libpq, role, caller)) return call();
  const auto stop_waiting = [connection] {
    ChangeConnection(connection, [](Claim& claim) { SetRole(claim, Role::kHolds); });
  };
  Result result{};
  Guarded([&] { return result = call(), 0; }, stop_waiting);
  stop_waiting();
  return result;
}

}  // namespace

#define WG_LIBPQ(Result, name, role, parameters, ...)                       \
  extern "C" WG_FRAMEWORK Result name parameters {                          \
    return CallLibpq<Result>(#name, Role::role, ThisCaller(), __VA_ARGS__); \
  }

WG_LIBPQ(void*, PQexec, kWaits, (void* c, const char* query), c, query)
WG_LIBPQ(void*, PQexecParams, kWaits,
         (void* c, const char* query, int count, void* types, void* values, void* sizes,
          void* formats, int format),
         c, query, count, types, values, sizes, formats, format)
WG_LIBPQ(void*, PQprepare, kWaits,
         (void* c, const char* name, const char* query, int count, void* types), c, name, query,
         count, types)
WG_LIBPQ(void*, PQexecPrepared, kWaits,
         (void* c, const char* name, int count, void* values, void* sizes, void* formats,
          int format),
         c, name, count, values, sizes, formats, format)
WG_LIBPQ(void*, PQdescribePrepared, kWaits, (void* c, const char* name), c, name)
WG_LIBPQ(void*, PQgetResult, kWaits, (void* c), c)
WG_LIBPQ(int, PQgetCopyData, kWaits, (void* c, char** buffer, int is_async), c, buffer, is_async)
WG_LIBPQ(int, PQsendQuery, kHolds, (void* c, const char* query), c, query)
WG_LIBPQ(int, PQsendQueryParams, kHolds,
         (void* c, const char* query, int count, void* types, void* values, void* sizes,
          void* formats, int format),
         c, query, count, types, values, sizes, formats, format)
WG_LIBPQ(int, PQsendQueryPrepared, kHolds,
         (void* c, const char* name, int count, void* values, void* sizes, void* formats,
          int format),
         c, name, count, values, sizes, formats, format)

extern "C" WG_FRAMEWORK void PQfinish(void* connection) {
  ChangeConnection(connection, DeleteClaim);
  reinterpret_cast<void (*)(void*)>(Bind("PQfinish", ThisCaller().pc).function)(connection);
}

}  // namespace waitgraph::shim
