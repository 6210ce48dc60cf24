// Identity for locks that have no room for a stamp. Each gets a generation when it is first used,
// and keeps it until an init or destroy call on that very address.
#pragma once

#include <cstdint>

namespace waitgraph::shim {

// Never 0. With tens of thousands of such locks in use at once, a few share a counter, which can
// split one lock in two, but never joins two into one.
uint32_t CountedGeneration(const volatile void* lock);

// Returns false if the lock that ends here has not been used.
bool CountNewGeneration(const volatile void* lock);

}  // namespace waitgraph::shim
