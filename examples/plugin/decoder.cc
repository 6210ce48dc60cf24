// The plugin. Its teardown is a chain of steps, each started by the completion of the one before.
#include <latch>
#include <optional>

#include "host.h"

namespace {

class Decoder : public Plugin {
 public:
  Decoder(Host& host, bool is_broken) : host_(host), is_broken_(is_broken) {
    life_.Borrow(host.cache.life);
    drain_.After(unsubscribe_);
    destroy_window_.After(drain_);
    release_interface_.After(destroy_window_);
    host.bus.Subscribe([this] { OnPacket(); });
  }

  ~Decoder() override { life_.GiveBack(host_.cache.life); }

  void Close() override {
    life_.Close();
    if (!is_closing_.exchange(true)) Run(unsubscribe_, host_.bus.loop(), &Decoder::Unsubscribe);
    {
      const waitgraph::StepWaitScope wait(release_interface_);
      is_released_.wait();
    }
    // Both loops must also have returned from the plugin's code, which is about to be unloaded.
    host_.ui.Call([] {});
    host_.bus.loop().Call([] {});
    life_.Joined();
  }

 private:
  void OnPacket() {
    const waitgraph::WorkScope scope(life_, "decode");
    ++host_.cache.frames;
  }

  void Run(const waitgraph::TeardownStep& step, EventLoop& loop, void (Decoder::*body)()) {
    step.Queued(loop.executor());
    loop.Post([this, body] { (this->*body)(); });
  }

  void Unsubscribe() {
    {
      const waitgraph::StepScope invoke(unsubscribe_);
      host_.bus.Unsubscribe([this] {
        unsubscribe_.Complete();
        if (!is_broken_) Drain();
      });
    }
    if (is_broken_) Drain();  // The bus has only been asked, and may still deliver.
  }

  // Packets are decoded on the bus's loop, so none is in flight while this runs there.
  void Drain() {
    {
      const waitgraph::StepScope invoke(drain_);
      const waitgraph::DrainScope drain(life_);
    }
    Run(destroy_window_, host_.ui, &Decoder::DestroyWindow);
  }

  void DestroyWindow() {
    {
      const waitgraph::StepScope invoke(destroy_window_);
      window_.reset();
    }
    Run(release_interface_, host_.ui, &Decoder::ReleaseInterface);
  }

  void ReleaseInterface() {
    {
      const waitgraph::StepScope invoke(release_interface_);
      interface_.reset();
    }
    is_released_.count_down();
  }

  Host& host_;
  const bool is_broken_;
  waitgraph::Lifecycle life_{"decoder"};
  waitgraph::TeardownStep unsubscribe_{life_, "unsubscribe", {.is_async = true}};
  waitgraph::TeardownStep drain_{life_, "drain", {.executor = &host_.bus.loop().executor()}};
  waitgraph::TeardownStep destroy_window_{
      life_, "destroy window", {.executor = &host_.ui.executor()}};
  waitgraph::TeardownStep release_interface_{
      life_, "release interface", {.executor = &host_.ui.executor()}};
  std::optional<UiResource> interface_{std::in_place, "interface", host_.ui};
  std::optional<UiResource> window_{std::in_place, "window", host_.ui};
  std::atomic<bool> is_closing_ = false;
  std::latch is_released_{1};
};

}  // namespace

Plugin* CreateDecoder(Host& host, bool is_broken) { return new Decoder(host, is_broken); }
