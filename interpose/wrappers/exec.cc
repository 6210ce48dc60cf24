// The calls that start a program, or may end it before it has loaded. libc's own calls among them
// bypass us, so each has a wrapper.
#include <alloca.h>
#include <spawn.h>
#include <unistd.h>

#include <csignal>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>

#include "interpose/core/monitor_filters.h"
#include "interpose/core/monitor_starts.h"
#include "interpose/platform/real.h"

WG_REAL(execv);
WG_REAL(execve);
WG_REAL(execvp);
WG_REAL(execvpe);
WG_REAL(fexecve);
WG_REAL(posix_spawn);
WG_REAL(posix_spawnp);
WG_REAL(system);
WG_REAL(popen);
WG_REAL(kill);

namespace waitgraph::shim {
namespace {

template <typename Forward>
int Exec(const char* path, char* const* envp, Forward forward) {
  BequeathFilters(envp);
  const protocol::StartKey key = AnnounceStart(path, StartsIn::kThisProcess);
  const int result = forward();
  TakeBackStart(key);
  return result;
}

template <typename Forward>
int Spawn(const char* path, char* const* envp, Forward forward) {
  BequeathFilters(envp);
  const protocol::StartKey key = AnnounceStart(path, StartsIn::kNewProcess);
  const int error = forward();
  if (error != 0) TakeBackStart(key);
  return error;
}

// Gathers the arguments on the stack, as libc does, and leaves `rest` after their terminator.
template <typename Use>
int WithArgumentArray(const char* first, va_list& rest, Use use) {
  size_t count = 1;
  va_list counted;
  va_copy(counted, rest);
  while (va_arg(counted, char*) != nullptr) ++count;
  va_end(counted);
  auto** argv = static_cast<char**>(alloca((count + 1) * sizeof(char*)));
  argv[0] = const_cast<char*>(first);
  for (size_t i = 1; i <= count; ++i) argv[i] = va_arg(rest, char*);
  return use(argv);
}

}  // namespace

WG_EXPORT int execv(const char* path, char* const* argv) noexcept {
  return Exec(path, environ, [=] { return real_execv(path, argv); });
}

WG_EXPORT int execve(const char* path, char* const* argv, char* const* envp) noexcept {
  return Exec(path, envp, [=] { return real_execve(path, argv, envp); });
}

WG_EXPORT int execvp(const char* file, char* const* argv) noexcept {
  return Exec(file, environ, [=] { return real_execvp(file, argv); });
}

WG_EXPORT int execvpe(const char* file, char* const* argv, char* const* envp) noexcept {
  return Exec(file, envp, [=] { return real_execvpe(file, argv, envp); });
}

WG_EXPORT int fexecve(int fd, char* const* argv, char* const* envp) noexcept {
  return Exec("a program", envp, [=] { return real_fexecve(fd, argv, envp); });
}

WG_EXPORT int execl(const char* path, const char* arg, ...) noexcept {
  va_list rest;
  va_start(rest, arg);
  const int result = WithArgumentArray(arg, rest, [=](char** argv) {
    return Exec(path, environ, [=] { return real_execv(path, argv); });
  });
  va_end(rest);
  return result;
}

WG_EXPORT int execlp(const char* file, const char* arg, ...) noexcept {
  va_list rest;
  va_start(rest, arg);
  const int result = WithArgumentArray(arg, rest, [=](char** argv) {
    return Exec(file, environ, [=] { return real_execvp(file, argv); });
  });
  va_end(rest);
  return result;
}

WG_EXPORT int execle(const char* path, const char* arg, ...) noexcept {
  va_list rest;
  va_start(rest, arg);
  const int result = WithArgumentArray(arg, rest, [&](char** argv) {
    char* const* envp = va_arg(rest, char* const*);
    return Exec(path, envp, [=] { return real_execve(path, argv, envp); });
  });
  va_end(rest);
  return result;
}

WG_EXPORT int posix_spawn(pid_t* pid, const char* path, const posix_spawn_file_actions_t* actions,
                          const posix_spawnattr_t* attrp, char* const* argv, char* const* envp) {
  return Spawn(path, envp, [=] { return real_posix_spawn(pid, path, actions, attrp, argv, envp); });
}

WG_EXPORT int posix_spawnp(pid_t* pid, const char* file, const posix_spawn_file_actions_t* actions,
                           const posix_spawnattr_t* attrp, char* const* argv, char* const* envp) {
  return Spawn(file, envp,
               [=] { return real_posix_spawnp(pid, file, actions, attrp, argv, envp); });
}

// Its result does not tell whether the shell started, so the note stays if it did not.
WG_EXPORT int system(const char* command) {
  AnnounceStart("sh", StartsIn::kNewProcess);
  return real_system(command);
}

WG_EXPORT FILE* popen(const char* command, const char* modes) {
  const protocol::StartKey key = AnnounceStart("sh", StartsIn::kNewProcess);
  FILE* stream = real_popen(command, modes);
  if (stream == nullptr) TakeBackStart(key);
  return stream;
}

WG_EXPORT int kill(pid_t pid, int sig) noexcept {
  if (sig != 0) AnnounceSignal(pid);
  return real_kill(pid, sig);
}

}  // namespace waitgraph::shim
