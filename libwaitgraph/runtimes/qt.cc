// Qt 5 and 6.
#include "libwaitgraph/runtimes/runtime.h"

namespace waitgraph {

Runtime QtRuntime() {
  return {.frames = {.modules = {"libQt5Core*", "libQt6Core*"}},
          .blocking_functions = {{"*QBasicMutex::lockInternal*", ResourceKind::kQtMutex},
                                 {"*QSemaphore::*", ResourceKind::kSemaphore}}};
}

}  // namespace waitgraph
