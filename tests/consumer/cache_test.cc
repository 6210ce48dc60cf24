#include <waitgraph/annotations.h>

#include <mutex>

// Locks once, and once more for each argument.
int main(int argc, char** /*argv*/) {
  static std::mutex mu;
  waitgraph::SetName(&mu, "the cache");
  for (int i = 0; i < argc; ++i) mu.lock();
}
