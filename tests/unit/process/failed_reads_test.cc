#include <gtest/gtest.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <climits>

#include "libwaitgraph/process/live_descriptors.h"
#include "libwaitgraph/process/socket_peers.h"

namespace waitgraph::test {
namespace {

TEST(SocketPeers, TellATableThatCannotBeReadFromOneThatIsGone) {
  SocketPeers peers;
  EXPECT_FALSE(peers.Find("/proc/0", 1));
  EXPECT_FALSE(peers.failure());

  EXPECT_FALSE(peers.Find("/dev/null", 1));
  ASSERT_TRUE(peers.failure());
  EXPECT_EQ(peers.failure()->error, ENOTDIR);
}

TEST(LiveDescriptors, TellAnFdinfoThatCannotBeReadFromOneThatIsGone) {
  LiveDescriptors descriptors;
  EXPECT_FALSE(descriptors.SoleDirectionOf({getpid(), INT_MAX}));
  EXPECT_FALSE(descriptors.failure());

  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit none{0, limit.rlim_max};
  setrlimit(RLIMIT_NOFILE, &none);
  descriptors.SoleDirectionOf({getpid(), STDOUT_FILENO});
  setrlimit(RLIMIT_NOFILE, &limit);
  ASSERT_TRUE(descriptors.failure());
  EXPECT_EQ(descriptors.failure()->error, EMFILE);
}

}  // namespace
}  // namespace waitgraph::test
