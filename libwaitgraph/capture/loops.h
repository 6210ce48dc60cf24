// Tells a thread that goes round one loop from one that gets somewhere, by its samples alone.
#pragma once

#include <span>
#include <vector>

#include "libwaitgraph/process/process_view.h"

namespace waitgraph {

inline constexpr size_t kFewestSamples = 8;

// Whether it comes back to the same instructions with nothing changed but a counter or two.
bool KeepsToOneLoop(std::span<const ThreadSample> series);

// Whether nothing at all changes.
bool RepeatsExactly(std::span<const ThreadSample> series);

// Whether something that stays put within each of two series differs between them, as a ticket or
// the count of finished work does. A count of spins does not stay put.
bool HasMovedOn(std::span<const ThreadSample> earlier, std::span<const ThreadSample> later);

}  // namespace waitgraph
