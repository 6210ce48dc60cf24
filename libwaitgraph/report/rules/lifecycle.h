// The words for tracked objects and teardown steps that broke their protocol.
#pragma once

#include "libwaitgraph/report/rules/rule_words.h"

namespace waitgraph {

inline constexpr RuleWords kLifecycleWords[] = {
    {Rule::kWorkAfterClose, "lifecycle: {subject} accepted work after it was closed, in {place}",
     "test the closed flag and queue the task under one lock, and refuse the task if it is set."},
    {Rule::kNotJoined, "lifecycle: {subject} was destroyed before it was joined, in {place}",
     "close the object, wait for its tasks and join its worker, all before its destructor ends."},
    {Rule::kTasksInFlight, "lifecycle: {subject} was destroyed with tasks in flight, in {place}",
     "after closing, wait for the running tasks, and run or drop the queued ones."},
    {Rule::kStaleTask,
     "lifecycle: a task of an earlier generation ran on the reused {subject}, in {place}",
     "drain the object before reusing it, or give each task the generation that queued it and drop "
     "the stale ones."},
    {Rule::kSelfDetached,
     "lifecycle: {subject} was destroyed under its worker, which had detached itself, in {place}",
     advice::kOutliveWorker},
    {Rule::kDestroyedOnWorker,
     "wrong thread: {subject} was destroyed on its own worker {actor}, in {place}",
     advice::kOutliveWorker},
    {Rule::kLenderDestroyed,
     "lifecycle: {subject} was destroyed while {last_subject} still borrowed it, in {place}",
     "destroy the borrower first, or have it give back what it borrowed."},
    {Rule::kUnloadedWithObject,
     "lifecycle: plugin {text} was unloaded while its {subject} lived, in {place}",
     "destroy a plugin's objects before dlclose, or let each keep the library loaded."},
    {Rule::kUnloadedWithCallback,
     "lifecycle: plugin {text} was unloaded with a callback of {subject} in flight, in {place}",
     "unsubscribe, wait until the callbacks have returned, and then dlclose."},
    {Rule::kStepTooEarly,
     "lifecycle: {subject} started before {last_subject} had completed, in {place}",
     "start the step from its prerequisite's completion, not from the call that begins that."},
    {Rule::kStepReentered, "lifecycle: {subject} was entered again while invoking, in {place}",
     "mark the step as begun before invoking it, and post what it sets off instead of calling "
     "that."},
    {Rule::kStepCompletedTwice, "lifecycle: {subject} completed twice, in {place}",
     "let one path complete the step, chosen by an atomic exchange, and have the others wait."},
    {Rule::kStepCycle, "lifecycle: the declared order has a cycle through {subject}, in {place}",
     "drop one of these prerequisites, or split a step in two."},
};

}  // namespace waitgraph
