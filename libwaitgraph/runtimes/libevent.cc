// libevent.
#include "libwaitgraph/runtimes/call_table.h"

namespace waitgraph {

Runtime LibeventRuntime() {
  using namespace call_traits;
  static const CallTable kCalls{
      .own = {"libevent*", "event_*", "evthread_*", "bufferevent_*", "evconnlistener_*"},
      .calls = {
          {.functions = {"event_del", "event_del_block", "event_del_nolock_", "event_free",
                         "bufferevent_free", "bufferevent_disable", "evconnlistener_free"},
           .awaited = "the event's running callback to return",
           .callers = {"event_base_loop"},
           .traits = kMeantToEnd | kMayNeedPeer,
           .advice = "hold no lock that its callback takes while deleting an event from another "
                     "thread, or use event_del_noblock or event_free_finalize."},
      }};
  return {.calls = &kCalls};
}

}  // namespace waitgraph
