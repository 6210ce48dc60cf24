// CPython's GIL.
#include <Python.h>

#include "tests/scenarios/programs/scenario.h"

std::mutex result_mu;

SCENARIO(gil_and_mutex) {
  Py_InitializeEx(0);
  PyEval_SaveThread();
  Invert([] { PyGILState_Ensure(); }, [] { result_mu.lock(); });  // @gil
}

// The thread that wants the GIL stays asleep, where it would otherwise ask again every 5 ms.
SCENARIO(gil_and_mutex_at_rest) {
  Py_InitializeEx(0);
  Check(PyRun_SimpleString("import sys; sys.setswitchinterval(900)") == 0, "setting the interval");
  PyEval_SaveThread();
  Invert([] { PyGILState_Ensure(); }, [] { result_mu.lock(); });
}

SCENARIO(correct) {
  Py_InitializeEx(0);
  std::thread caller([] {
    const std::lock_guard lock(result_mu);
    PyGILState_Release(PyGILState_Ensure());
  });
  Linger();
  PyEval_SaveThread();
  { const std::lock_guard lock(result_mu); }
  caller.join();
}
