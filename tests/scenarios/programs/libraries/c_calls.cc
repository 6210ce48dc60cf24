// Blocking calls of libraries with a C interface.
#include <event2/event.h>
#include <event2/thread.h>
#include <fcntl.h>
#include <gst/gst.h>
#include <librdkafka/rdkafka.h>
#include <librdkafka/rdkafka_mock.h>
#include <sys/file.h>
#include <uv.h>
#include <zmq.h>

#include <array>

#include "tests/scenarios/programs/libraries/calls.h"

// What a compiler makes of `#pragma omp parallel`.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" void GOMP_parallel(void (*body)(void*), void* data, unsigned threads, unsigned flags);

namespace {

event* StartEvent(event_callback_fn callback) {
  evthread_use_pthreads();
  event_base* base = event_base_new();
  event* started = event_new(base, -1, 0, callback, nullptr);
  event_active(started, EV_READ, 0);
  std::thread(event_base_dispatch, base).detach();
  AwaitCallback();
  return started;
}

SCENARIO(event_deleted_under_lock) {
  HoldState();
  event_del(StartEvent([](int, short, void*) { UpdateState(); }));
}

// The callback that wants the lock belongs to another loop.
SCENARIO(slow_event_beside_blocked_one) {
  HoldState();
  StartEvent([](int, short, void*) { UpdateState(); });
  is_in_callback = false;
  event_del(StartEvent([](int, short, void*) { WorkSlowly(); }));
}

SCENARIO(context_with_open_socket) {
  StartHeartbeat();
  void* context = zmq_ctx_new();
  zmq_socket(context, ZMQ_PUB);
  zmq_ctx_term(context);
}

SCENARIO(context_with_slow_user) {
  void* context = zmq_ctx_new();
  std::thread([context] {
    void* volatile socket = zmq_socket(context, ZMQ_PUB);
    WorkSlowly();
    zmq_close(socket);
  }).detach();
  AwaitCallback();
  zmq_ctx_term(context);
}

SCENARIO(call_with_no_row) {
  StartHeartbeat();
  zmq_recv(zmq_socket(zmq_ctx_new(), ZMQ_PULL), nullptr, 0, 0);
}

struct Writer {
  int journal = open("journal", O_CREAT | O_RDWR, 0600);
  uv_work_t job{.data = this};
};

VISIBLE void LockJournal(uv_work_t* job) {
  flock(static_cast<Writer*>(job->data)->journal, LOCK_EX);
}

VISIBLE void QueueUnlock(uv_work_t* job, int /*status*/) {
  const auto unlock = [](uv_work_t* it) { close(static_cast<Writer*>(it->data)->journal); };
  uv_queue_work(job->loop, job, unlock, nullptr);
}

void RunWriters(uv_after_work_cb once_locked) {
  setenv("UV_THREADPOOL_SIZE", "2", 1);  // NOLINT(concurrency-mt-unsafe): it has no threads yet.
  StartHeartbeat();
  std::array<Writer, 3> writers;
  for (Writer& writer : writers)
    uv_queue_work(uv_default_loop(), &writer.job, LockJournal, once_locked);
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

SCENARIO(pool_full_of_file_locks) { RunWriters(QueueUnlock); }

SCENARIO(pool_full_with_nothing_queued) { RunWriters(nullptr); }

// The cluster is the library's own mock, on the loopback address.
SCENARIO(client_destroyed_before_its_message) {
  StartHeartbeat();
  rd_kafka_t* producer = rd_kafka_new(RD_KAFKA_PRODUCER, nullptr, nullptr, 0);
  const char* brokers = rd_kafka_mock_cluster_bootstraps(rd_kafka_mock_cluster_new(producer, 1));
  rd_kafka_brokers_add(producer, brokers);
  rd_kafka_produce(rd_kafka_topic_new(producer, "orders", nullptr), 0, 0, nullptr, 0, nullptr, 0,
                   nullptr);
  rd_kafka_flush(producer, -1);

  rd_kafka_t* consumer = rd_kafka_new(RD_KAFKA_CONSUMER, nullptr, nullptr, 0);
  rd_kafka_brokers_add(consumer, brokers);
  rd_kafka_topic_t* topic = rd_kafka_topic_new(consumer, "orders", nullptr);
  rd_kafka_consume_start(topic, 0, RD_KAFKA_OFFSET_BEGINNING);
  Check(rd_kafka_consume(topic, 0, -1) != nullptr, "a message");
  rd_kafka_consume_stop(topic, 0);
  rd_kafka_topic_destroy(topic);
  rd_kafka_destroy(consumer);
}

SCENARIO(pipeline_stopped_under_lock) {
  gst_init(nullptr, nullptr);
  HoldState();
  GstElement* pipeline =
      gst_parse_launch("fakesrc ! fakesink name=sink signal-handoffs=true", nullptr);
  g_signal_connect(gst_bin_get_by_name(GST_BIN(pipeline), "sink"), "handoff", UpdateState, nullptr);
  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  AwaitCallback();
  gst_element_set_state(pipeline, GST_STATE_NULL);
}

SCENARIO(glib_pool_freed_under_lock) {
  HoldState();
  GThreadPool* pool =
      g_thread_pool_new([](void*, void*) { UpdateState(); }, nullptr, 1, 0, nullptr);
  g_thread_pool_push(pool, pool, nullptr);
  g_thread_pool_free(pool, 0, 1);
}

SCENARIO(parallel_region_under_lock) {
  HoldState();
  const auto body = [](void*) {
    if (gettid() != getpid()) UpdateState();
  };
  GOMP_parallel(body, nullptr, 3, 0);
}

SCENARIO(barrier_destroyed_with_waiter) {
  StartHeartbeat();
  static pthread_barrier_t barrier;
  static std::atomic<pid_t> waiter;
  pthread_barrier_init(&barrier, nullptr, 2);
  std::thread([] {
    waiter = gettid();
    pthread_barrier_wait(&barrier);
  }).detach();
  AwaitAsleep(waiter);
  pthread_barrier_destroy(&barrier);
}

SCENARIO(condvar_destroyed_with_waiter) {
  StartHeartbeat();
  static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
  static std::atomic<pid_t> waiter;
  std::thread([] {
    pthread_mutex_lock(&state_mu);
    waiter = gettid();
    pthread_cond_wait(&changed, &state_mu);
  }).detach();
  AwaitAsleep(waiter);
  pthread_cond_destroy(&changed);
}

}  // namespace
