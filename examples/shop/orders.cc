// The order service. It places one order, and exits.
//
//   shop_orders broken   keeps the stock row locked while it asks the inventory, which needs it
//   shop_orders fixed    commits and unlocks first
#include <optional>

#include "clients.h"

int ConnectToInventory() {
  const Endpoint inventory("SHOP_INVENTORY");
  for (int attempt = 0; attempt < 1000; ++attempt, usleep(20'000)) {
    const int connection = socket(AF_INET, SOCK_STREAM, 0);
    if (connect(connection, inventory.address(), sizeof(inventory.ip)) == 0) return connection;
    close(connection);
  }
  Die("the inventory service has not started");
}

std::string AskToReserve(int inventory, const std::string& request_id) {
  const waitgraph::Claim call = waitgraph::CallService("inventory", request_id.c_str());
  WriteLine(inventory, request_id);
  return ReadLine(inventory);
}

std::string PlaceOrder(bool is_broken) {
  const int inventory = ConnectToInventory();
  const std::string request_id = "order-42-" + std::to_string(getpid());
  Database database("orders");
  std::optional<RedisLock> lock(std::in_place, "order:42", request_id);
  database.Execute("BEGIN; SELECT count FROM stock WHERE item = 7 FOR UPDATE");
  if (!is_broken) {
    database.Execute("COMMIT");
    lock.reset();
  }
  return AskToReserve(inventory, request_id);
}

int main(int argc, char** argv) {
  const std::string mode = argc == 2 ? argv[1] : "";
  if (mode != "broken" && mode != "fixed") Die("usage: shop_orders broken|fixed");
  std::printf("order 42: %s\n", PlaceOrder(mode == "broken").c_str());
}
