/* Optional annotations, for what waitgraph cannot see from outside.
 *
 * Header-only, for C and C++, with nothing to link. Without the shim, each one is a load and a
 * predictable branch. Define WAITGRAPH_DISABLE to compile them away. Names are copied, and cut to
 * 63 bytes. Include this file, not its parts. */
#ifndef WAITGRAPH_ANNOTATIONS_H_
#define WAITGRAPH_ANNOTATIONS_H_

#include "annotations/executors.h"
#include "annotations/locks.h"
#include "annotations/objects.h"
#include "annotations/services.h"
#include "annotations/steps.h"
#include "annotations/tasks.h"

#endif /* WAITGRAPH_ANNOTATIONS_H_ */
