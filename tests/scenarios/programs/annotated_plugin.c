#include <waitgraph/annotations.h>

void NotifyListeners(void) {
  waitgraph_expect_no_locks_held();  // @plugin_callback
}
