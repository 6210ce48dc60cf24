// A host loads a decoder plugin, uses it, tears it down and unloads it.
//
//   plugin_teardown broken   drains before the bus has confirmed the unsubscription
//   plugin_teardown fixed    waits for that, through 1,000 rounds of two races
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <string_view>
#include <vector>

#include "host.h"

void UseDecoder(Host& host, bool is_broken, size_t closer_count) {
  const std::filesystem::path path =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("libdecoder.so");
  void* library = dlopen(path.c_str(), RTLD_NOW);
  if (library == nullptr) {
    std::fprintf(stderr, "%s\n", dlerror());
    std::exit(EXIT_FAILURE);
  }
  const auto create = reinterpret_cast<decltype(&CreateDecoder)>(dlsym(library, "CreateDecoder"));
  std::unique_ptr<Plugin> decoder(create(host, is_broken));
  const auto post_then_close = [&] {
    host.bus.Publish();
    decoder->Close();
  };
  std::vector<std::jthread> others(closer_count - 1);
  for (std::jthread& closer : others) closer = std::jthread(post_then_close);
  post_then_close();
  others.clear();
  decoder.reset();
  // A loop frees each task after running it, and that too is the plugin's code.
  host.ui.Call([] {});
  host.bus.loop().Call([] {});
  dlclose(library);
}

int main(int argc, char** argv) {
  constexpr int kRounds = 1000;
  const std::string_view mode = argc == 2 ? argv[1] : "";
  Host host;
  if (mode == "broken") {
    UseDecoder(host, true, 1);
  } else if (mode == "fixed") {
    for (int round = 0; round < kRounds; ++round) {
      UseDecoder(host, false, 1);
      UseDecoder(host, false, 3);
    }
    std::printf("%d rounds\n", kRounds);
  } else {
    std::fputs("usage: plugin_teardown broken|fixed\n", stderr);
    return 2;
  }
}
