// Zeroed System V shared memory, which another process can attach by its id alone.
#pragma once

#include <cstddef>
#include <memory>

namespace waitgraph {

class Segment {
 public:
  Segment() = default;

  // On failure, its start is null and errno says why. It is freed when the last user has gone.
  explicit Segment(size_t size);

  int id() const { return id_; }
  void* start() const { return start_.get(); }

 private:
  struct Detach {
    void operator()(void* start) const;
  };

  int id_ = -1;
  std::unique_ptr<void, Detach> start_;
};

}  // namespace waitgraph
