"""Hangs, and waits that only look like one. The argument names the function to run."""
import ctypes
import gc
import multiprocessing
import os
import queue
import signal
import sys
import threading

journal_lock = threading.Lock()
met = threading.Barrier(2)


def start(name, target, *arguments):
    thread = threading.Thread(name=name, target=target, args=arguments)
    thread.start()
    return thread


def await_input():
    os.read(0, 1)


def append_to_journal():
    with journal_lock:  # @py_journal
        try:
            gc.collect()
        except MemoryError:
            pass


class Upload:
    def __init__(self):
        self.cycle = self

    def __del__(self):
        append_to_journal()  # @py_finalizer


def finalizer_relocks():
    gc.disable()
    Upload()
    append_to_journal()


class Account:
    def __init__(self):
        self.guard = threading.RLock()
        self.changed = threading.Condition(threading.Lock())

    def überweise(self):
        with self.changed:  # @py_takes_condition
            met.wait()
            self.guard.acquire()  # @py_wants_rlock

    def audit(self, auditor):
        self.guard.acquire()
        met.wait()
        auditor.join()  # @py_joins


def hold_and_join():
    account = Account()
    start("reporter", account.audit, start("teller", account.überweise)).join()


def rlocks_inverted():
    def take(first, second):
        with first:  # @py_takes_first
            met.wait()
            with second:  # @py_wants_second
                pass

    stock, orders = threading.RLock(), threading.RLock()
    start("restock", take, stock, orders)
    take(orders, stock)


def queue_reentered():
    class Jobs(queue.Queue):
        def _put(self, item):
            self.qsize()  # @py_reenters

    jobs = Jobs()
    jobs.put(1)


def rlock_left_by_fork():
    def keep():
        with log_lock:
            met.wait()
            await_input()

    log_lock = threading.RLock()
    start("logger", keep)
    met.wait()
    if os.fork() == 0:
        log_lock.acquire()  # @py_child_locks
    os.wait()


def native_mutex_in_callback():
    libc = ctypes.CDLL(None)
    mutex = ctypes.create_string_buffer(64)

    @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
    def compare(left, right):
        return libc.pthread_mutex_lock(mutex)  # @py_callback

    libc.pthread_mutex_lock(mutex)
    libc.qsort((ctypes.c_int * 2)(), 2, 4, compare)  # @py_sorts


def join_before_drain():
    context = multiprocessing.get_context("fork")
    results = context.Queue()
    child = context.Process(target=results.put, args=(b"x" * 1_000_000,))
    child.start()
    child.join()  # @py_joins_child


def idle_service():
    jobs, stop = queue.Queue(), threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    start("worker", lambda: jobs.get())
    stop.wait()


def lock_as_signal():
    """Every Lock here is awaited by a thread that took it, and another thread will release it."""
    def by_hand():
        with done:
            met.wait()
            done.acquire()

    def in_condition():
        with mutex:
            threading.Condition(mutex).wait_for(lambda: False)

    def by_timer():
        with expired:
            threading.Timer(1000, expired.release).start()
            expired.acquire()

    def bare():
        ready.acquire()
        ready.acquire()

    done, mutex, expired, ready = (threading.Lock() for _ in range(4))
    for role in (by_hand, in_condition, by_timer, bare):
        start(role.__name__, role)
    met.wait()
    await_input()
    done.release()


def condition_lets_go():
    """The sleeper is still inside its block, but the holder is main, which has none."""
    def sleeper():
        with mutex:
            met.wait()
            changed.wait()

    mutex = threading.Lock()
    changed = threading.Condition(mutex)
    start("sleeper", sleeper)
    met.wait()
    mutex.acquire()
    changed.notify()
    await_input()


globals()[sys.argv[1]]()
