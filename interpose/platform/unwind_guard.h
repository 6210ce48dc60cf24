// C has cleanups that run during unwinding and need only libgcc_s; C++'s would need libstdc++.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

// Returns call(context). If an exception or a cancellation leaves it, runs on_unwind(context).
long CallWithUnwindGuard(long (*call)(void*), void (*on_unwind)(void*), void* context);

#ifdef __cplusplus
}

namespace waitgraph::shim {

template <typename Call, typename OnUnwind>
long Guarded(Call call, OnUnwind on_unwind) {
  struct Both {
    Call& call;
    OnUnwind& on_unwind;
  } both{call, on_unwind};
  return CallWithUnwindGuard([](void* raw) -> long { return static_cast<Both*>(raw)->call(); },
                             [](void* raw) { static_cast<Both*>(raw)->on_unwind(); }, &both);
}

}  // namespace waitgraph::shim
#endif
