// Teardown steps: their order, and waits for them.
#include <latch>

#include "tests/scenarios/programs/declared_worker.h"

namespace {

using waitgraph::StepScope;
using waitgraph::TeardownStep;

struct Plugin {
  waitgraph::Lifecycle life{"plugin", {.needs_join = false}};
  TeardownStep unsubscribe{life, "unsubscribe", {.is_async = true}};
  TeardownStep release{life, "release"};
};

VISIBLE void Invoke(const TeardownStep& step) {
  const StepScope invoke(step);  // @step_invoked
}

VISIBLE void BlockOn(const TeardownStep& step) {
  const waitgraph::StepWaitScope wait(step);
  std::latch(1).wait();  // @blocks_on_step
}

}  // namespace

SCENARIO(steps_in_order) {
  DeclaredWorker ui("ui");
  const Plugin plugin;
  const TeardownStep window(plugin.life, "destroy window", {.executor = &ui.executor()});
  window.After(plugin.unsubscribe);
  plugin.release.After(window);
  plugin.release.After(plugin.unsubscribe);
  Invoke(plugin.unsubscribe);
  Invoke(plugin.unsubscribe);
  std::latch is_done(1);
  plugin.unsubscribe.Queued(ui.executor());
  ui.Post([&] {
    Linger();
    plugin.unsubscribe.Complete();
    Invoke(window);
    is_done.count_down();
  });
  {
    const waitgraph::StepWaitScope wait(window);
    is_done.wait();
  }
  const StepScope invoke(plugin.release);
  plugin.release.Complete();
}

SCENARIO(step_awaits_its_own_completion) {
  const Plugin plugin;
  std::latch is_done(1);
  const StepScope invoke(plugin.unsubscribe);
  const std::jthread bus([&] {
    Linger();
    plugin.unsubscribe.Complete();
    is_done.count_down();
  });
  const waitgraph::StepWaitScope wait(plugin.unsubscribe);
  is_done.wait();
}

SCENARIO(step_destroys_its_own_object) {
  const auto* plugin = new Plugin;
  const StepScope invoke(plugin->release);
  delete plugin;
}

SCENARIO(step_before_prerequisite) {
  const Plugin plugin;
  plugin.release.After(plugin.unsubscribe);
  Invoke(plugin.unsubscribe);
  Invoke(plugin.release);
}

SCENARIO(step_reentered) {
  const Plugin plugin;
  const StepScope outer(plugin.release);
  Invoke(plugin.release);
}

SCENARIO(step_completes_twice) {
  const Plugin plugin;
  Invoke(plugin.unsubscribe);
  plugin.unsubscribe.Complete();
  plugin.unsubscribe.Complete();  // @second_completion
}

SCENARIO(step_off_its_executor) {
  const DeclaredWorker ui("ui");
  const Plugin plugin;
  plugin.life.BindTo(ui.executor(), WAITGRAPH_STAGE_STEPS);
  Invoke(plugin.release);
}

SCENARIO(cycle_of_steps) {
  const Plugin plugin;
  const TeardownStep window(plugin.life, "destroy window");
  window.After(plugin.unsubscribe);
  plugin.release.After(window);
  plugin.unsubscribe.After(plugin.release);  // @closes_the_cycle
  Linger();
  Invoke(window);
}

SCENARIO(wait_for_a_cycle_of_steps) {
  const Plugin plugin;
  plugin.release.After(plugin.unsubscribe);
  plugin.unsubscribe.After(plugin.release);
  BlockOn(plugin.release);
}

SCENARIO(loop_blocks_on_its_own_step) {
  DeclaredWorker ui("ui");
  const Plugin plugin;
  const TeardownStep window(plugin.life, "destroy window", {.executor = &ui.executor()});
  plugin.release.After(window);
  ui.Call([&] { BlockOn(plugin.release); });
}

SCENARIO(step_waits_for_a_later_one) {
  const Plugin plugin;
  const TeardownStep window(plugin.life, "destroy window");
  window.After(plugin.release);
  const StepScope invoke(plugin.release);
  BlockOn(window);
}

SCENARIO(step_queued_on_exited_loop) {
  DeclaredWorker ui("ui");
  const Plugin plugin;
  plugin.release.Queued(ui.executor());  // @stranded_step
  ui.Stop();
}

SCENARIO(leaked_step_queued_on_exited_loop) {
  DeclaredWorker ui("ui");
  static const auto* const plugin = new Plugin;
  plugin->release.Queued(ui.executor());
}

SCENARIO(wait_for_step_on_exited_loop) {
  DeclaredWorker ui("ui");
  const Plugin plugin;
  ui.Stop();
  plugin.release.Queued(ui.executor());
  BlockOn(plugin.release);
}

SCENARIO(wait_for_step_after_leaving_its_loop) {
  const waitgraph::Executor ui("ui");
  const Plugin plugin;
  { const waitgraph::ServeScope serve(ui); }
  plugin.release.Queued(ui);
  BlockOn(plugin.release);
}
