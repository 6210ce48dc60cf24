// What the host and its decoder plugin know of each other.
#pragma once

#include <atomic>
#include <functional>

#include "../event_loop.h"

struct Cache {
  waitgraph::Lifecycle life{"frame cache", {.needs_join = false}};
  std::atomic<int> frames = 0;
};

// A window or an interface, which may be released only on the UI loop.
struct UiResource {
  UiResource(const char* name, const EventLoop& ui) : life(name, {.needs_join = false}) {
    life.BindTo(ui.executor(), WAITGRAPH_STAGE_DESTROY);
  }

  waitgraph::Lifecycle life;
};

// Delivers packets to one subscriber, on its own loop.
class Bus {
 public:
  EventLoop& loop() { return loop_; }

  void Subscribe(std::function<void()> on_packet) {
    loop_.Call([&] { on_packet_ = std::move(on_packet); });
  }

  void Publish() {
    loop_.Post([this] {
      if (on_packet_) on_packet_();
    });
  }

  // Packets may still arrive until `on_done` is called.
  void Unsubscribe(std::function<void()> on_done) {
    loop_.Post([this, on_done = std::move(on_done)] {
      on_packet_ = nullptr;
      on_done();
    });
  }

 private:
  std::function<void()> on_packet_;
  EventLoop loop_{"bus"};
};

struct Host {
  Cache cache;
  EventLoop ui{"ui"};
  Bus bus;
};

class Plugin {
 public:
  virtual ~Plugin() = default;

  // Returns once the plugin can be destroyed. Any number of threads may call it, but no loop.
  virtual void Close() = 0;
};

extern "C" __attribute__((visibility("default"))) Plugin* CreateDecoder(Host& host, bool is_broken);
