// gRPC.
#include "libwaitgraph/runtimes/call_table.h"

namespace waitgraph {

Runtime GrpcRuntime() {
  using namespace call_traits;
  static const CallTable kCalls{
      .own = {"libgrpc*", "libgpr*", "libabsl_*", "grpc::*", "grpc_*", "gpr_*", "absl::*"},
      .calls = {
          {.functions = {"grpc::Server::ShutdownInternal"},
           .awaited = "the RPCs in flight to finish",
           .callers = {"libgrpc*", "grpc::ThreadManager::MainWorkLoop"},
           .traits = kMeantToEnd | kMayNeedItself,
           .advice =
               "give Shutdown a deadline, after which it cancels the open RPCs, and have handlers "
               "watch IsCancelled. Call it with no lock held, and never from a handler."},
          {.functions = {"grpc_completion_queue_pluck"},
           .advice = "set a deadline on the ClientContext, and close or cancel a stream whose "
                     "other side may stay quiet."},
      }};
  return {.calls = &kCalls};
}

}  // namespace waitgraph
