// What the shim knows of the C library beyond its standard interface. Each has one file.
#pragma once

#include <features.h>

#if defined(__GLIBC__)
#include "interpose/platform/glibc.h"
#else
#error "waitgraph supports glibc only"
#endif
