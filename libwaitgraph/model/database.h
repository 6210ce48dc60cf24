// What a PostgreSQL server says of its sessions.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace waitgraph {

struct DatabaseSession {
  int32_t backend = 0;
  std::string database;
  std::string application;
  std::string state;      // As pg_stat_activity words it. Empty if the role may not see it.
  uint64_t since_us = 0;  // By the server's clock. It only tells one statement from the next.
  uint64_t elapsed_ms = 0;
  std::vector<int32_t> blockers;
  std::string awaited;  // "a row of stock"
  std::string query;
};

using DatabaseSessions = std::vector<DatabaseSession>;

}  // namespace waitgraph
