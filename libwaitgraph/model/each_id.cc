#include "libwaitgraph/model/each_id.h"

#include "libwaitgraph/model/fields.h"

namespace waitgraph {
namespace {

struct IdWalk {
  template <typename T>
  void operator()(const char* name, T& value) const {
    if constexpr (TableId<T>) {
      visitor.Visit(value);
    } else if constexpr (Optional<T>) {
      if (value.has_value()) (*this)(name, *value);
    } else if constexpr (List<T>) {
      for (auto& element : value) (*this)(name, element);
    } else if constexpr (requires { Fields(value, *this); }) {
      Fields(value, *this);
    }
    if constexpr (std::same_as<T, Finding>) Unsaved(value.particulars);
    if constexpr (std::same_as<T, Report>) Unsaved(value.cause);
  }

  void Unsaved(Particulars& particulars) const {
    (*this)("", particulars.locks);
    (*this)("", particulars.subjects);
    (*this)("", particulars.target);
    if (particulars.first_timer) visitor.Visit(particulars.first_timer->resource);
    Unsaved(particulars.cause);
  }

  void Unsaved(std::optional<Cause>& cause) const {
    if (!cause) return;
    (*this)("", cause->root);
    (*this)("", cause->follower);
    (*this)("", cause->needed);
  }

  const IdVisitor& visitor;
};

}  // namespace

void VisitIds(Report& report, const IdVisitor& visitor) { IdWalk{visitor}("", report); }
void VisitIds(Snapshot& snapshot, const IdVisitor& visitor) { IdWalk{visitor}("", snapshot); }
void VisitIds(Actor& actor, const IdVisitor& visitor) { IdWalk{visitor}("", actor); }
void VisitIds(Resource& resource, const IdVisitor& visitor) { IdWalk{visitor}("", resource); }
void VisitIds(Incident& incident, const IdVisitor& visitor) { IdWalk{visitor}("", incident); }
void VisitIds(TrackedObject& object, const IdVisitor& visitor) { IdWalk{visitor}("", object); }
void VisitIds(Finding& finding, const IdVisitor& visitor) { IdWalk{visitor}("", finding); }

}  // namespace waitgraph
