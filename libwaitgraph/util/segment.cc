#include "libwaitgraph/util/segment.h"

#include <sys/shm.h>
#include <sys/stat.h>

#include <cstdint>

namespace waitgraph {

Segment::Segment(size_t size) {
  const int id = shmget(IPC_PRIVATE, size, S_IRUSR | S_IWUSR | SHM_NORESERVE);
  if (id < 0) return;
  void* start = shmat(id, nullptr, 0);
  // Linux lets others attach it still.
  shmctl(id, IPC_RMID, nullptr);
  if (reinterpret_cast<intptr_t>(start) == -1) return;
  start_.reset(start);
  id_ = id;
}

void Segment::Detach::operator()(void* start) const { shmdt(start); }

}  // namespace waitgraph
