// A library whose constructor runs before the shim's, and whose destructor runs after exit.
#include <mutex>
#include <thread>

namespace {

std::mutex registry_mu;

void Register() { const std::lock_guard lock(registry_mu); }

__attribute__((constructor)) void Start() { std::thread(Register).join(); }
__attribute__((destructor)) void Stop() { std::thread(Register).join(); }

}  // namespace
