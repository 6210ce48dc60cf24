// Turns the ledger's records of objects and steps into timelines.
#pragma once

#include <span>
#include <vector>

#include "libwaitgraph/capture/builder.h"

namespace waitgraph {

StepState StateOf(const ledger::Tracked& step);

// These are false of a thread that has exited.
bool IsInside(const ThreadState& thread, const ledger::Object& record);
bool WorksFor(const ThreadState& thread, const ledger::Object& object);

// A resource with the record's name and identity.
CaptureBuilder::Found TrackedResource(CaptureBuilder& builder, ProcessId process, ResourceKind kind,
                                      const ledger::Tracked& record);

// Adds each object among `records`, with those of its steps that are among them.
std::vector<ObjectId> AddTimelines(CaptureBuilder& builder, ProcessId process,
                                   std::span<const ledger::Tracked> records);

// Adds the objects that are shutting down, or that some thread is involved with.
void AddCurrentObjects(CaptureBuilder& builder, ProcessId process);

}  // namespace waitgraph
