#include "libwaitgraph/remote/publisher.h"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <condition_variable>
#include <mutex>
#include <random>
#include <thread>
#include <utility>

#include "libwaitgraph/remote/publication.h"
#include "libwaitgraph/remote/redis_client.h"

namespace waitgraph {
namespace {

constexpr auto kFlushPatience = std::chrono::milliseconds(1500);
constexpr auto kOrdersRefresh = std::chrono::minutes(1);

std::string HostName() {
  std::array<char, 256> name{};
  return gethostname(name.data(), name.size() - 1) == 0 && name[0] != '\0' ? name.data()
                                                                           : "unknown";
}

absl::Status SetKey(RedisClient& redis, const std::string& key, const std::string& value,
                    std::chrono::milliseconds expiry) {
  if (value.size() > kMaxPublicationSize) return absl::OutOfRangeError("a record is over 8 MiB");
  const auto replies = redis.Run({{"SET", key, value, "PX", std::to_string(expiry.count())}});
  if (!replies.ok()) return replies.status();
  return replies->front().is_error ? absl::UnavailableError(replies->front().text)
                                   : absl::OkStatus();
}

}  // namespace

// The thread may outlive the Publisher, since nothing can interrupt a lookup of a name.
struct Publisher::Shared {
  RedisUrl url;
  std::string host = HostName();
  std::mutex mu;
  std::condition_variable changed;
  uint64_t offered = 0;
  uint64_t handled = 0;
  std::optional<Publication> waits;
  std::optional<Publication> orders;
  std::optional<std::string> problem;
  bool is_closed = false;
};

Publisher::Publisher(const RedisUrl& url) : shared_(std::make_shared<Shared>()) {
  shared_->url = url;
  std::thread([shared = shared_] { Serve(*shared); }).detach();
}

Publisher::~Publisher() {
  const std::lock_guard lock(shared_->mu);
  shared_->is_closed = true;
  shared_->changed.notify_all();
}

void Publisher::OfferWaits(Snapshot waits, bool has_ended) {
  const std::lock_guard lock(shared_->mu);
  shared_->waits = {shared_->host, ++shared_->offered, has_ended, std::move(waits)};
  shared_->changed.notify_all();
}

void Publisher::OfferOrders(Snapshot exchanges) {
  const std::lock_guard lock(shared_->mu);
  shared_->orders = {shared_->host, shared_->offered, false, std::move(exchanges)};
}

void Publisher::Flush() {
  std::unique_lock lock(shared_->mu);
  if (!shared_->changed.wait_for(lock, kFlushPatience,
                                 [&] { return shared_->handled == shared_->offered; })) {
    shared_->problem =
        fmt::format("Redis at {} was too slow to take the last publication", shared_->url.Where());
  }
}

std::optional<std::string> Publisher::TakeProblem() {
  const std::lock_guard lock(shared_->mu);
  return std::exchange(shared_->problem, std::nullopt);
}

void Publisher::Serve(Shared& shared) {
  using Clock = std::chrono::steady_clock;
  const std::string id = fmt::format("{}:{}:{:08x}", shared.host, getpid(), std::random_device()());
  RedisClient redis(shared.url);
  std::string orders;
  Clock::time_point orders_due;
  std::unique_lock lock(shared.mu);
  for (;;) {
    shared.changed.wait(lock, [&] { return shared.waits || shared.is_closed; });
    if (shared.is_closed) return;
    Publication waits = *std::exchange(shared.waits, std::nullopt);
    std::optional<Publication> new_orders = std::exchange(shared.orders, std::nullopt);
    const uint64_t sequence = waits.sequence;
    lock.unlock();
    if (new_orders) {
      orders = EncodePublication(*std::move(new_orders));
      orders_due = {};
    }
    absl::Status status = SetKey(redis, std::string(kWaitsKeyPrefix) + id,
                                 EncodePublication(std::move(waits)), kWaitsExpiry);
    if (status.ok() && !orders.empty() && Clock::now() >= orders_due) {
      status = SetKey(redis, std::string(kOrdersKeyPrefix) + id, orders, kOrdersExpiry);
      orders_due = Clock::now() + kOrdersRefresh;
    }
    if (!status.ok()) orders_due = {};  // Redis may come back empty.
    lock.lock();
    if (!status.ok()) {
      shared.problem = fmt::format(
          "could not publish to Redis at {} ({}), so the cluster has not seen all of this host",
          shared.url.Where(), std::string(status.message()));
    }
    shared.handled = sequence;
    shared.changed.notify_all();
  }
}

}  // namespace waitgraph
