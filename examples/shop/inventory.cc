// The inventory service. It reserves one item for the first request that it gets, and exits.
#include "clients.h"

bool Reserve(Database& database, const std::string& request_id) {
  const RedisLock lock("stock:7", request_id);
  return database.Execute("UPDATE stock SET count = count - 1 WHERE item = 7");
}

int main() {
  Database database("inventory");
  database.Execute("CREATE TABLE stock AS SELECT 7 AS item, 100 AS count");
  const Endpoint own("SHOP_INVENTORY");
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  const int yes = 1;
  setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
  if (bind(listener, own.address(), sizeof(own.ip)) != 0 || listen(listener, 1) != 0)
    Die("cannot listen");
  const int client = accept(listener, nullptr, nullptr);
  const std::string request_id = ReadLine(client);
  const waitgraph::Claim request = waitgraph::ServeRequest(request_id.c_str());
  WriteLine(client, Reserve(database, request_id) ? "reserved" : "failed");
}
