// librdkafka.
#include "libwaitgraph/runtimes/call_table.h"

namespace waitgraph {

Runtime RdKafkaRuntime() {
  using namespace call_traits;
  static const CallTable kCalls{
      .own = {"librdkafka*", "rd_kafka_*", "RdKafka::*"},
      .calls = {
          {.functions = {"rd_kafka_destroy", "rd_kafka_destroy_flags"},
           .through = {"thrd_join", "pthread_join"},
           .awaited = "the client's messages, topics, partitions and queues to be released",
           .traits = kMeantToEnd | kOverdueAlone,
           .advice = "destroy every message, event, topic, partition list and queue of a client "
                     "before the client, and hold no lock that its callbacks take."},
          {.functions = {"rd_kafka_consumer_close"},
           .advice = "answer every rebalance callback with an assign or unassign call, and keep "
                     "polling any queue that the consumer was forwarded to."},
          {.functions = {"rd_kafka_flush"},
           .advice = "give the flush a timeout, set message.timeout.ms, and never flush from a "
                     "delivery report."},
      }};
  return {.calls = &kCalls};
}

}  // namespace waitgraph
