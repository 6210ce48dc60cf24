// OpenMP, from GCC and from LLVM.
#include "libwaitgraph/runtimes/call_table.h"

namespace waitgraph {
namespace {

const CallTable* OpenMpCalls() {
  static const CallTable kCalls{
      .own = {"libgomp*", "libomp*", "libiomp*"},
      .calls = {
          {.functions = {"GOMP_parallel", "GOMP_parallel_end", "GOMP_parallel_loop_*",
                         "GOMP_parallel_sections", "GOMP_barrier*", "GOMP_loop_end",
                         "GOMP_sections_end", "__kmpc_fork_call", "__kmpc_barrier"},
           .awaited = "the rest of its team to reach the barrier",
           .callers = {"libgomp*", "libomp*", "libiomp*"},
           .advice = "hold no lock across a parallel region or a barrier, and let every thread of "
                     "the team reach each barrier. After fork, libgomp's team is gone: exec, or "
                     "use one thread."},
          {.functions = {"GOMP_taskwait", "GOMP_taskgroup_end", "__kmpc_omp_taskwait",
                         "__kmpc_end_taskgroup"},
           .awaited = "its OpenMP tasks to finish",
           .callers = {"libgomp*", "libomp*", "libiomp*"},
           .advice = "hold no lock while waiting for tasks that may take it."},
      }};
  return &kCalls;
}

}  // namespace

Runtime OpenMpRuntime() {
  return {.frames = {.modules = {"libgomp*", "libomp*"}}, .calls = OpenMpCalls()};
}

}  // namespace waitgraph
