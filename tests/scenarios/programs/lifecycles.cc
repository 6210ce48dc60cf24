// Tracked objects: their phases, tasks, threads and loans.
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <latch>
#include <memory>
#include <string>

#include "tests/scenarios/programs/declared_worker.h"

namespace {

using waitgraph::Lifecycle;
using waitgraph::Ticket;
using waitgraph::WorkScope;

constexpr waitgraph::LifecycleOptions kNoJoin{.needs_join = false};

void Shut(const Lifecycle& object) {
  object.Close();  // @shut_closes
  object.Joined();
}

void Run(Ticket ticket) { const WorkScope scope(ticket); }  // @task_runs

// Its worker drops the last reference, and then does `last_words` in the destructor.
void DieOnOwnWorker(void (*last_words)()) {
  struct Owner {
    ~Owner() { last_words(); }  // @owner_dies
    void (*last_words)();
    Lifecycle life{"owner"};  // @owner_created
  };
  std::unique_ptr<Owner> owner(new Owner{last_words});
  std::atomic<bool> is_done = false;
  pthread_t worker{};
  std::function<void()> job = [&] {
    NameThread("worker");
    owner->life.AdoptThread();
    owner.reset();
    is_done = true;
  };
  pthread_create(
      &worker, nullptr,
      [](void* run) -> void* {
        (*static_cast<std::function<void()>*>(run))();
        return nullptr;
      },
      &job);
  while (!is_done) Pause();
}

}  // namespace

SCENARIO(orderly_shutdown) {
  DeclaredWorker io("io");
  const Lifecycle service("service");
  std::latch done(1);
  const Ticket ticket = service.Queued("flush", io.executor());
  waitgraph::Dropped(service.Queued("cancelled"));
  io.Post([&] {
    {
      const WorkScope scope(ticket);
      Linger();
    }
    done.count_down();
  });
  const auto close = [&] {
    service.Close();
    const waitgraph::DrainScope drain(service);
    done.wait();
  };
  RunTogether({{"first", close}, {"second", close}});
  service.Joined();
  service.Close();
}

SCENARIO(work_after_close) {
  const Lifecycle service("service");
  Run(service.Queued("early"));
  Shut(service);
  waitgraph::Dropped(service.Queued("late"));  // @late_post
}

SCENARIO(callback_while_closing) {
  const Lifecycle service("service");
  service.Close();
  { const WorkScope scope(service, "last packet"); }
  service.Joined();
}

SCENARIO(callback_after_join) {
  const Lifecycle service("service");
  Shut(service);
  const WorkScope scope(service, "stray packet");  // @stray_callback
}

SCENARIO(destroyed_before_join) {
  for (int i = 0; i < 1000; ++i) Lifecycle("service").Close();  // @never_joined
}

SCENARIO(destroyed_with_queued_task) {
  const Lifecycle service("service");
  service.Queued("flush");  // @forgotten_post
  Shut(service);
}

SCENARIO(destroyed_with_running_task) {
  auto service = std::make_unique<Lifecycle>("service");
  const Ticket ticket = service->Queued("flush");
  Meeting inside(2);
  Meeting destroyed(2);
  RunTogether({{"runner",
                [&] {
                  const WorkScope scope(ticket);
                  inside.Arrive();
                  destroyed.Arrive();
                }},
               {"owner", [&] {
                  inside.Arrive();
                  Shut(*service);
                  service.reset();
                  destroyed.Arrive();
                }}});
}

SCENARIO(stale_task) {
  const Lifecycle connection("connection", kNoJoin);
  const Ticket ticket = connection.Queued("read");
  connection.Reuse();
  Run(ticket);
}

SCENARIO(stale_task_is_dropped) {
  const Lifecycle connection("connection");
  const Ticket ticket = connection.Queued("read");
  Shut(connection);
  connection.Reuse();
  waitgraph::Dropped(ticket);
  Run(connection.Queued("read"));
  Shut(connection);
}

SCENARIO(destroyed_on_own_worker) {
  DieOnOwnWorker([] {});
}
SCENARIO(worker_detaches_itself) {
  DieOnOwnWorker([] { pthread_detach(pthread_self()); });
}
SCENARIO(worker_joins_itself) {
  DieOnOwnWorker([] { pthread_join(pthread_self(), nullptr); });
}

SCENARIO(worker_is_joined_by_owner) {
  const Lifecycle service("service");
  std::thread([&] { service.AdoptThread(); }).join();
  Shut(service);
}

SCENARIO(destroyed_off_its_executor) {
  const DeclaredWorker ui("ui");
  const Lifecycle window("window", kNoJoin);
  window.BindTo(ui.executor(), WAITGRAPH_STAGE_DESTROY);
  window.Close();
}

SCENARIO(closed_off_its_executor) {
  DeclaredWorker ui("ui");
  auto window = std::make_unique<Lifecycle>("window", kNoJoin);
  window->BindTo(ui.executor());
  window->Close();  // @closed_elsewhere
  ui.Call([&] { window.reset(); });
}

SCENARIO(destroyed_on_its_executor) {
  DeclaredWorker ui("ui");
  auto window = std::make_unique<Lifecycle>("window");
  window->BindTo(ui.executor());
  ui.Call([&] {
    Run(window->Queued("paint"));
    Shut(*window);
    window.reset();
  });
}

SCENARIO(destroyed_after_its_loop_on_the_same_thread) {
  const waitgraph::Executor ui("ui");
  const Lifecycle window("window", kNoJoin);
  window.BindTo(ui);
  const waitgraph::ServeScope serve(ui);
}

SCENARIO(deleter_posted_to_exited_executor) {
  DeclaredWorker reaper("reaper");
  reaper.Stop();
  waitgraph::Posted(reaper.executor());  // @stranded_post
}

SCENARIO(task_posted_to_exited_executor) {
  DeclaredWorker io("io");
  const Lifecycle service("service");
  io.Stop();
  service.Queued("flush", io.executor());
  Shut(service);
}

SCENARIO(posted_before_and_between_runs) {
  const waitgraph::Executor io("io");
  for (int run = 0; run < 3; ++run) {
    waitgraph::Posted(io);
    const waitgraph::ServeScope serve(io);
  }
}

SCENARIO(lender_dies_first) {
  const Lifecycle decoder("decoder", kNoJoin);
  const Lifecycle cache("cache", kNoJoin);
  decoder.Borrow(cache);
}

SCENARIO(loans_end_in_time) {
  const Lifecycle returner("returner", kNoJoin);
  const Lifecycle cache("cache", kNoJoin);
  const Lifecycle decoder("decoder", kNoJoin);
  decoder.Borrow(cache);
  returner.Borrow(cache);
  returner.GiveBack(cache);
}

SCENARIO(drain_inside_own_callback) {
  const Lifecycle stream("stream");
  const WorkScope scope(stream, "on error");
  stream.Close();
  const waitgraph::DrainScope drain(stream);
  std::latch(1).wait();  // @drain_waits
}

SCENARIO(drain_blocks_the_loop_of_its_task) {
  DeclaredWorker ui("ui");
  const Lifecycle stream("stream");
  ui.Call([&] {
    stream.Queued("repaint", ui.executor());  // @repaint_queued
    stream.Close();
    const waitgraph::DrainScope drain(stream);
    std::latch(1).wait();
  });
}

SCENARIO(drain_runs_the_tasks_itself) {
  const Lifecycle stream("stream");
  const Ticket ticket = stream.Queued("flush");
  stream.Close();
  {
    const waitgraph::DrainScope drain(stream);
    const WorkScope scope(ticket);
    std::latch flushed(1);
    const std::jthread disk([&] {
      Linger();
      flushed.count_down();
    });
    flushed.wait();
  }
  stream.Joined();
}

SCENARIO(stuck_in_shutdown) {
  const Lifecycle idle("idle");
  const Lifecycle service("service");
  const Lifecycle client("client");
  const waitgraph::TeardownStep flush(service, "flush", {.is_async = true});
  const waitgraph::TeardownStep release(service, "release");
  release.After(flush);
  client.Borrow(service);
  { const waitgraph::StepScope invoke(flush); }
  Meeting inside(2);
  const std::jthread worker([&, ticket = service.Queued("upload")] {
    NameThread("worker");
    service.AdoptThread();
    const WorkScope scope(ticket);
    inside.Arrive();
    std::latch(1).wait();
  });
  inside.Arrive();
  service.Close();
  const waitgraph::DrainScope drain(service);
  std::latch(1).wait();
}

// No address is used twice, and nothing is behind these.
SCENARIO(millions_of_objects) {
  const Lifecycle cache("cache", kNoJoin);
  for (uintptr_t i = 1; i <= 2'000'000; ++i) {
    const auto* object = reinterpret_cast<const char*>(16 * i);
    waitgraph_object_create(object, "request", WAITGRAPH_OBJECT_NO_JOIN);
    waitgraph_object_borrow(object, &cache);
    waitgraph_object_destroy(object);
  }
  Say("done");
  AwaitTest();
  Lifecycle("last").Close();
}

SCENARIO(more_live_objects_than_fit) {
  const std::vector<char> objects(200'000);
  for (const char& object : objects) waitgraph_object_create(&object, "request", 0);
  for (const char& object : objects) {
    waitgraph_object_joined(&object);
    waitgraph_object_destroy(&object);
  }
}

SCENARIO(objects_inherited_through_fork) {
  const Lifecycle service("service");
  const Ticket ticket = service.Queued("flush");
  const pid_t child = fork();
  Run(ticket);
  Shut(service);
  if (child == 0) _exit(0);
  waitpid(child, nullptr, 0);
}

SCENARIO(unknown_object) { waitgraph_object_close(&kNoJoin); }
SCENARIO(null_object_name) { const Lifecycle nameless(nullptr, kNoJoin); }
SCENARIO(huge_object_name) { const Lifecycle wordy(std::string(1 << 20, 'x').c_str(), kNoJoin); }
SCENARIO(unbalanced_work_scope) { waitgraph_work_end(&kNoJoin); }

SCENARIO(thread_ends_inside_a_task) {
  static const auto* const service = new Lifecycle("service");
  std::thread([] { waitgraph_callback_begin(service, "packet"); }).join();  // @never_ended
}

// Every operation, known or not, on a few handles in a seeded order.
SCENARIO(annotations_at_random) {
  const auto abuse = [](unsigned seed) {
    for (int i = 0; i < 100'000; ++i) {
      const auto below = [&](int limit) { return rand_r(&seed) % limit; };
      const auto handle = [&] { return reinterpret_cast<const void*>(intptr_t{8} * below(6)); };
      const int operation = 100 * below(7) + below(16);
      const bool takes_two_names = operation >= WAITGRAPH_OP_WAIT_FOR_NAMED_LOCK;
      waitgraph_send_(operation, handle(), takes_two_names ? "class" : handle(),
                      below(4) == 0 ? nullptr : "name", below(3) * 8, below(4));
    }
  };
  RunTogether({{"one", [&] { abuse(1); }}, {"two", [&] { abuse(2); }}});
  Say("survived");
}
