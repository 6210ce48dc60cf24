#include "libwaitgraph/remote/redis_url.h"

#include "tests/support/harness.h"

namespace waitgraph::test {
namespace {

TEST(RedisUrl, HasEveryPart) {
  const RedisUrl url = ParseRedisUrl("rediss://ops:p%40ss:w@[::1]:7000/2?cacert=/ca.pem").value();
  EXPECT_EQ(std::tie(url.uses_tls, url.user, url.password, url.database, url.ca_file),
            std::tuple(true, "ops", "p@ss:w", 2U, "/ca.pem"));
  EXPECT_EQ(url.Where(), "[::1]:7000");
  for (const char* bad :
       {"host", "redis://", "redis://host:0", "redis://host/x", "redis://host?cacert=a"}) {
    EXPECT_FALSE(ParseRedisUrl(bad).ok()) << bad;
  }
}

}  // namespace
}  // namespace waitgraph::test
