// The numbers of system calls differ between architectures.
#pragma once

#include <cstdint>

namespace waitgraph {

// This machine's number for a blocking call that `elf_machine` numbers so. One that no call has, if
// it is none that we know.
long OwnCallNumber(uint16_t elf_machine, long number);

}  // namespace waitgraph
