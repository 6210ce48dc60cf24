// GLib's locks and main contexts.
#include <glib.h>

#include <future>
#include <utility>

#include "tests/scenarios/programs/scenario.h"

GMutex state_lock;
GRWLock index_lock;
GRecMutex stream_lock;

namespace {

class Loop {
 public:
  Loop() {
    while (g_main_loop_is_running(loop_) == 0) Pause();
  }
  ~Loop() { g_main_loop_quit(loop_); }

  void Call(const std::function<void()>& work) {
    std::packaged_task<void()> task([&] {
      AwaitMainAsleep();
      work();
    });
    const std::future<void> done = task.get_future();
    const auto run = [](gpointer raw) -> gboolean {
      std::exchange(*static_cast<std::packaged_task<void()>*>(raw), {})();
      return G_SOURCE_REMOVE;
    };
    g_main_context_invoke(context_, run, &task);
    done.wait();  // @glib_call
  }

 private:
  GMainContext* context_ = g_main_context_new();
  GMainLoop* loop_ = g_main_loop_new(context_, FALSE);
  std::jthread thread_{[this] {
    NameThread("glib-loop");
    g_main_loop_run(loop_);
  }};
};

void CallUnderLock(void (*work)()) {
  Loop loop;
  g_mutex_lock(&state_lock);
  loop.Call(work);
  g_mutex_unlock(&state_lock);
}

}  // namespace

SCENARIO(gmutex_and_grwlock) {
  Invert([] { g_mutex_lock(&state_lock); },
         [] { g_rw_lock_writer_lock(&index_lock); });  // @glib_locks
}

SCENARIO(gmutex_and_grecmutex) {
  Invert([] { g_mutex_lock(&state_lock); }, [] { g_rec_mutex_lock(&stream_lock); });
}

SCENARIO(invoke_under_lock) {
  CallUnderLock([] {});
}

SCENARIO(invoke_needs_held_lock) {
  CallUnderLock([] { g_mutex_lock(&state_lock); });
}

SCENARIO(correct) {
  static GCond changed;
  static std::atomic<bool> is_done = false;
  Loop().Call([] {});
  g_mutex_lock(&state_lock);
  const std::jthread other([] {
    g_mutex_lock(&state_lock);
    Linger();
    is_done = true;
    g_cond_signal(&changed);
    g_mutex_unlock(&state_lock);
  });
  while (!is_done) g_cond_wait(&changed, &state_lock);
  g_mutex_unlock(&state_lock);
}

// A context's own lock cannot be held from outside, so it takes many posts to meet the loop there.
SCENARIO(attach_under_lock) {
  static std::atomic<int> left = 20'000;
  GMainContext* context = g_main_context_new();
  const std::jthread loop([&] {
    while (left > 0) g_main_context_iteration(context, TRUE);
  });
  for (int i = left; i > 0; --i) {
    g_mutex_lock(&state_lock);
    GSource* idle = g_idle_source_new();
    const auto count = [](gpointer) -> gboolean {
      --left;
      return G_SOURCE_REMOVE;
    };
    g_source_set_callback(idle, count, nullptr, nullptr);
    g_source_attach(idle, context);
    g_source_unref(idle);
    g_mutex_unlock(&state_lock);
    while (left > i + 8) std::this_thread::yield();
  }
}
