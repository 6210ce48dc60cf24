// prctl, and the calls that start a program with an environment of the caller's own making.
#include "interpose/wrappers/seccomp.h"

#include <spawn.h>
#include <unistd.h>

#include "interpose/platform/real.h"

WG_REAL(prctl);
WG_REAL(execve);
WG_REAL(execvpe);
WG_REAL(fexecve);
WG_REAL(posix_spawn);
WG_REAL(posix_spawnp);

namespace waitgraph::shim {

// Variadic and fixed integer arguments travel alike, and forwarding ones never passed is harmless.
WG_EXPORT int Prctl(int option, long second, long third, long fourth, long fifth) asm("prctl");
int Prctl(int option, long second, long third, long fourth, long fifth) {
  return static_cast<int>(WatchForFilter(SYS_prctl, option, second, third, [=] {
    return real_prctl(option, second, third, fourth, fifth);
  }));
}

WG_EXPORT int execve(const char* path, char* const* argv, char* const* envp) noexcept {
  BequeathFilters(envp);
  return real_execve(path, argv, envp);
}

WG_EXPORT int execvpe(const char* file, char* const* argv, char* const* envp) noexcept {
  BequeathFilters(envp);
  return real_execvpe(file, argv, envp);
}

WG_EXPORT int fexecve(int fd, char* const* argv, char* const* envp) noexcept {
  BequeathFilters(envp);
  return real_fexecve(fd, argv, envp);
}

WG_EXPORT int posix_spawn(pid_t* pid, const char* path, const posix_spawn_file_actions_t* actions,
                          const posix_spawnattr_t* attrp, char* const* argv, char* const* envp) {
  BequeathFilters(envp);
  return real_posix_spawn(pid, path, actions, attrp, argv, envp);
}

WG_EXPORT int posix_spawnp(pid_t* pid, const char* file, const posix_spawn_file_actions_t* actions,
                           const posix_spawnattr_t* attrp, char* const* argv, char* const* envp) {
  BequeathFilters(envp);
  return real_posix_spawnp(pid, file, actions, attrp, argv, envp);
}

}  // namespace waitgraph::shim
