// Event loops that idle in the kernel instead of on a condition variable: Asio's reactor, and Qt's
// dispatcher when it does not use GLib.
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "interpose/core/stamp.h"
#include "interpose/evidence/loops.h"
#include "interpose/evidence/reactors.h"
#include "interpose/platform/real.h"

WG_REAL(epoll_wait);
WG_REAL(epoll_ctl);
WG_REAL(eventfd);
WG_REAL(eventfd_read);
WG_REAL(eventfd_write);

namespace waitgraph::shim {

WG_EXPORT int epoll_wait(int epoll, epoll_event* events, int capacity, int timeout) {
  if (const Recording recording; recording) NoteReactorSleep(recording);
  return real_epoll_wait(epoll, events, capacity, timeout);
}

WG_EXPORT int epoll_ctl(int epoll, int operation, int fd, epoll_event* event) {
  if (const Recording recording; recording && operation == EPOLL_CTL_MOD)
    NoteReactorInterrupt(recording);
  return real_epoll_ctl(epoll, operation, fd, event);
}

WG_EXPORT int eventfd(unsigned count, int flags) {
  const int fd = real_eventfd(count, flags);
  if (fd < 0) return fd;
  NoteNewEventfd(fd);
  RecordLoopIfQts(LoopOfEventfd(fd), ThisCaller());
  return fd;
}

WG_EXPORT int eventfd_read(int fd, eventfd_t* value) {
  RecordLoopTurn(LoopOfEventfd(fd));
  return real_eventfd_read(fd, value);
}

WG_EXPORT int eventfd_write(int fd, eventfd_t value) {
  RecordLoopPost(LoopOfEventfd(fd), OwnLoop::kCountsInLibrary, ThisCaller());
  return real_eventfd_write(fd, value);
}

}  // namespace waitgraph::shim
