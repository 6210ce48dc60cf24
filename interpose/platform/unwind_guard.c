#include "interpose/platform/unwind_guard.h"

#include <stddef.h>

struct Guard {
  void (*on_unwind)(void*);
  void* context;
};

static void LeaveGuard(const struct Guard* guard) {
  if (guard->on_unwind != NULL) guard->on_unwind(guard->context);
}

long CallWithUnwindGuard(long (*call)(void*), void (*on_unwind)(void*), void* context) {
  // Saves every register that callers keep variables in, so that reading those needs no stop.
  __builtin_unwind_init();
  struct Guard guard __attribute__((cleanup(LeaveGuard))) = {on_unwind, context};
  const long result = call(context);
  guard.on_unwind = NULL;
  return result;
}
