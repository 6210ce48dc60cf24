// CPython's GIL.
#include <Python.h>
#include <semaphore.h>

#include <array>

#include "tests/scenarios/programs/scenario.h"

std::mutex result_mu;

namespace {

// As deep below its caller as a task is below its loop.
VISIBLE void WaitWithoutGil(const std::function<void()>& wait) {
  std::array<char, 4096> frame{};
  asm volatile("" : : "r"(frame.data()) : "memory");
  PyEval_SaveThread();
  wait();
}

// The main thread has once slept for the GIL, and lets go of it to wait for a slow thread.
void AwaitSlowThread(const std::function<void()>& end, const std::function<void()>& wait) {
  Py_InitializeEx(0);
  PyThreadState* state = PyEval_SaveThread();
  Meeting step(2);
  Meeting has_gil_back(2);
  const std::jthread slow([&] {
    const PyGILState_STATE gil = PyGILState_Ensure();
    step.Arrive();
    AwaitMainAsleep();
    PyGILState_Release(gil);
    has_gil_back.Arrive();
    AwaitMainAsleep();
    Linger();
    end();
  });
  step.Arrive();
  PyEval_RestoreThread(state);
  has_gil_back.Arrive();
  WaitWithoutGil(wait);
}

}  // namespace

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

// As a process does that has put more into a multiprocessing.Queue than its reader has taken.
SCENARIO(slow_python_lock) {
  PyThread_type_lock flushed = PyThread_allocate_lock();
  PyThread_acquire_lock(flushed, WAIT_LOCK);
  AwaitSlowThread([&] { PyThread_release_lock(flushed); },
                  [&] { PyThread_acquire_lock(flushed, WAIT_LOCK); });
}

SCENARIO(slow_semaphore_without_gil) {
  sem_t done;
  sem_init(&done, 0, 0);
  AwaitSlowThread([&] { sem_post(&done); }, [&] { sem_wait(&done); });
}
