// What the user asks of a monitor, under `run` or a bare preload.
#pragma once

#include <chrono>
#include <memory>
#include <optional>

#include "libwaitgraph/diagnose/options.h"
#include "libwaitgraph/model/recipe.h"
#include "libwaitgraph/remote/redis_url.h"

namespace waitgraph {

class SharedStage;

enum class OnDeadlock { kKill, kAbort, kWait };

struct MonitorOptions : DiagnoseOptions {
  std::optional<RedisUrl> publish;
  std::optional<std::chrono::duration<double>> timeout;
  // How long the whole tree may stand with no thread able to move.
  std::optional<std::chrono::duration<double>> stall_after;
  // How long a proven cycle must stand unchanged, if something could still break it.
  std::chrono::duration<double> grace{5};
  OnDeadlock on_deadlock = OnDeadlock::kKill;
  bool is_preload = false;  // The monitor is not the parent, and gets no exit status.
  size_t order_memory = size_t{256} << 20;  // In bytes, for all processes together.
  std::optional<Recipe> recipe;
  std::shared_ptr<SharedStage> stage;  // The recipe's, or that of a trial.
  bool is_trial = false;               // One of `provoke`, which does the talking.
};

}  // namespace waitgraph
