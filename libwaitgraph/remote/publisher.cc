#include "libwaitgraph/remote/publisher.h"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <mutex>
#include <random>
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
  return RefusalIn(replies->front());
}

}  // namespace

struct Publisher::Job final : DetachedWorker::Job {
  explicit Job(RedisUrl where) : url(std::move(where)) {}
  void Serve() override;

  const RedisUrl url;
  const std::string host = HostName();
  uint64_t offered = 0;
  uint64_t handled = 0;
  std::optional<Publication> unsent_waits;
  std::optional<Publication> unsent_orders;
};

Publisher::Publisher(const RedisUrl& url) : job_(std::make_shared<Job>(url)), worker_(job_) {}

void Publisher::OfferWaits(Snapshot waits, bool has_ended) {
  const std::lock_guard lock(job_->mu);
  job_->unsent_waits = {job_->host, ++job_->offered, has_ended, std::move(waits)};
  job_->changed.notify_all();
}

void Publisher::OfferOrders(Snapshot exchanges) {
  const std::lock_guard lock(job_->mu);
  job_->unsent_orders = {job_->host, job_->offered, false, std::move(exchanges)};
}

void Publisher::Flush() {
  std::unique_lock lock(job_->mu);
  if (!job_->changed.wait_for(lock, kFlushPatience,
                              [&] { return job_->handled == job_->offered; })) {
    job_->problem =
        BlindSpot{.kind = BlindSpotKind::kPublicationTooSlow, .name = job_->url.Where()};
  }
}

void Publisher::Job::Serve() {
  using Clock = std::chrono::steady_clock;
  const std::string id = fmt::format("{}:{}:{:08x}", host, getpid(), std::random_device()());
  RedisClient redis(url);
  std::string orders;
  Clock::time_point orders_due;
  std::unique_lock lock(mu);
  for (;;) {
    changed.wait(lock, [&] { return unsent_waits || is_closed; });
    if (is_closed) return;
    Publication waits = *std::exchange(unsent_waits, std::nullopt);
    std::optional<Publication> new_orders = std::exchange(unsent_orders, std::nullopt);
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
      problem = BlindSpot{.kind = BlindSpotKind::kPublicationFailed,
                          .name = url.Where(),
                          .detail = std::string(status.message())};
    }
    handled = sequence;
    changed.notify_all();
  }
}

}  // namespace waitgraph
