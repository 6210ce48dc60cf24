#include "libwaitgraph/diagnose/cluster.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace waitgraph::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;

// A host with one thread, which holds one named lock and waits for another.
ClusterRecord HostThatWaits(const std::string& host, uint64_t held, uint64_t awaited,
                            uint64_t sequence) {
  Snapshot snapshot;
  const ProcessId process = snapshot.processes.Add({.pid = 7, .name = "shop", .host = host});
  const ResourceId lock =
      snapshot.resources.Add({.kind = ResourceKind::kNamedLock, .address = Address{awaited}});
  const ActorId thread = snapshot.actors.Add({.process = process,
                                              .tid = 7,
                                              .activity = Activity::kBlocked,
                                              .waits = {{lock}},
                                              .wait_token = 1,
                                              .is_settled = true});
  snapshot.resources.Add({.kind = ResourceKind::kNamedLock,
                          .address = Address{held},
                          .need = Need::kAll,
                          .holds = {{thread}}});
  return {std::string(kWaitsKeyPrefix) + host + ":42:0", 0ms,
          Publication{host, sequence, false, std::move(snapshot)}};
}

std::vector<ClusterRecord> CycleAt(uint64_t left_sequence, uint64_t right_sequence) {
  return {HostThatWaits("left", 1, 2, left_sequence), HostThatWaits("right", 2, 1, right_sequence)};
}

TEST(ClusterMerge, ConfirmsACycleOnceEachHostHasPublishedItTwiceMore) {
  Cluster cluster;
  EXPECT_THAT(cluster.Merge(CycleAt(10, 20), nullptr).findings, IsEmpty());
  EXPECT_THAT(cluster.Merge(CycleAt(15, 21), nullptr).findings, IsEmpty());
  EXPECT_TRUE(cluster.has_pending());
  EXPECT_THAT(cluster.Merge(CycleAt(15, 22), nullptr).findings,
              ElementsAre(Field(&Finding::kind, FindingKind::kDeadlock)));
  EXPECT_FALSE(cluster.has_pending());
}

TEST(ClusterMerge, LeavesOutASilentHostAndCountsBadRecords) {
  std::vector<ClusterRecord> records = CycleAt(1, 1);
  records[1].age = 2001ms;
  records.push_back({"waitgraph:waits:garbage"});
  Cluster cluster;
  EXPECT_THAT(
      cluster.Merge(records, nullptr).snapshot.blind_spots,
      ElementsAre(BlindSpot{.kind = BlindSpotKind::kSilentHost, .name = "right", .detail = "42"},
                  BlindSpot{.kind = BlindSpotKind::kSkippedRecords, .count = 1}));
  EXPECT_EQ(cluster.host_count(), 1U);
  EXPECT_FALSE(cluster.has_pending());
}

TEST(ClusterMerge, MissesAHostWhoseKeyHasGoneUnlessItHadEnded) {
  std::vector<ClusterRecord> records = CycleAt(1, 1);
  records[0].publication->has_ended = true;
  Cluster cluster;
  cluster.Merge(records, nullptr);
  EXPECT_THAT(cluster.Merge({}, nullptr).snapshot.blind_spots,
              ElementsAre(Field(&BlindSpot::name, "right")));
}

}  // namespace
}  // namespace waitgraph::test
