// A program may ask whether a framework is there by looking for one of its functions. The shim
// defines them all, so it must take its own out of the answer.
#pragma once

namespace waitgraph::shim {

// Whether the shim defines this function of a framework.
bool IsWrapped(const char* name);

// Whether only the shim defines this function of a framework.
bool IsAbsentFunction(const char* name);

// Sets weak references to such functions to null, in the files that came with the program.
void HideAbsentFunctions();

// The same for one file. `handle` is from dlopen, and still open.
void HideAbsentFunctionsFrom(void* handle);

}  // namespace waitgraph::shim
