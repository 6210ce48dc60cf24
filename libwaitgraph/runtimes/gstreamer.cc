// GStreamer, with its plug-ins.
#include "libwaitgraph/runtimes/call_table.h"

namespace waitgraph {

Runtime GStreamerRuntime() {
  using namespace call_traits;
  static const CallTable kCalls{
      .own = {"libgst*", "libglib-2.0*", "libgobject-2.0*", "libffi*"},
      .calls = {
          {.functions = {"gst_element_set_state", "gst_pad_stop_task", "gst_pad_pause_task",
                         "gst_task_join", "gst_element_seek", "gst_element_seek_simple"},
           .awaited = "the streaming threads to leave the application's callbacks",
           .callers = {"libgst*"},
           .traits = kMeantToEnd | kMayNeedItself,
           .advice = "change the state with no lock held that a probe or callback takes, and never "
                     "from a streaming thread: use gst_element_call_async or the bus."},
          {.functions = {"gst_element_get_state"},
           .advice = "give it a timeout. A sink finishes its change of state only once it has a "
                     "buffer: put a queue in each branch of a tee, or set async to false."},
      }};
  return {.calls = &kCalls};
}

}  // namespace waitgraph
