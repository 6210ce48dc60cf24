// Looks things up in a module's file. Each function accepts a null module.
#pragma once

#include <elfutils/libdwfl.h>

#include <optional>
#include <string_view>

#include "libwaitgraph/model/ids.h"

namespace waitgraph {

std::optional<Address> FindDefinition(Dwfl_Module* module, std::string_view symbol);

bool HasSectionNamed(Dwfl_Module* module, std::string_view name);

// Up to the end of the segment. Empty where the program could have written.
std::string_view ReadOnlyBytesAt(Dwfl_Module* module, Address address);

// Of the function around `pc`, from the index of the unwind tables.
std::optional<Address> StartOfUnwindEntry(Dwfl_Module* module, Address pc);

}  // namespace waitgraph
