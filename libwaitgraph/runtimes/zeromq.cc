// ZeroMQ.
#include "libwaitgraph/runtimes/call_table.h"

namespace waitgraph {

Runtime ZeroMqRuntime() {
  using namespace call_traits;
  static const CallTable kCalls{
      .own = {"libzmq*", "zmq_*", "zmq::*"},
      .calls = {
          {.functions = {"zmq_ctx_term", "zmq_ctx_destroy", "zmq_term"},
           .awaited = "every socket of the context to be closed",
           .traits = kMeantToEnd | kOverdueAlone | kNeedsUsers | kNeedsOwnThreads,
           .advice = "zmq_close every socket first, also after ETERM, and set ZMQ_LINGER on one "
                     "that may have unsent messages."},
      }};
  return {.calls = &kCalls};
}

}  // namespace waitgraph
