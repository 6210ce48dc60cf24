// Qt 5 and 6: blocking calls through invokeMethod, and QThread::wait. A signal does not say who
// receives it, so a blocking one is inferred from the wake-up that it sends.
#include "interpose/core/threads.h"
#include "interpose/evidence/incidents.h"
#include "interpose/evidence/posts.h"
#include "interpose/platform/late.h"

namespace waitgraph::shim {
namespace {

using ledger::Kind;

constexpr int kBlockingQueuedConnection = 3;

constinit Late<void*(const void*)> thread_of_object{"_ZNK7QObject6threadEv"};
constinit Late<void*()> current_thread{"_ZN7QThread13currentThreadEv"};

// Qt passes a QThread to pthread_create. The application's own thread is marked in the same way.
ThreadSlot* SlotOf(const void* qt_thread) {
  ThreadSlot* newest = nullptr;
  FindSlotIf([&](ThreadSlot& slot) {
    const bool is_newer =
        newest == nullptr || slot.shared.thread.serial > newest->shared.thread.serial;
    if (qt_thread != nullptr && slot.start_argument == qt_thread && is_newer) newest = &slot;
    return false;
  });
  return newest;
}

void MarkApplicationThread() {
  void* qt_thread = current_thread();
  if (const Recording recording; recording) recording.slot().start_argument = qt_thread;
}

template <typename Call>
bool Invoke(const void* receiver, int connection, const Caller& caller, Call call) {
  if (connection != kBlockingQueuedConnection || receiver == nullptr) return call();
  const void* qt_thread = thread_of_object(receiver);
  ledger::Object loop{};
  if (const Recording recording;
      const ThreadSlot* server = recording ? SlotOf(qt_thread) : nullptr) {
    loop = ThreadObject(*server, Kind::kThreadLoop);
    RecordIncident(recording,
                   {.type = IncidentKind::kSyncCall,
                    .origin = ThreadObject(recording.slot(), Kind::kThreadLoop),
                    .target = loop,
                    .other = &server->shared.thread,
                    .other_slot = server},
                   caller);
  }
  if (loop.kind == Kind::kNone) return call();
  const bool result = WaitIn({.object = loop, .is_scope = true}, caller, call) != 0;
  if (const Recording recording; recording) ForgetPosts(recording);
  return result;
}

template <typename Call>
bool JoinQThread(const void* qt_thread, const Caller& caller, Call call) {
  const ThreadSlot* target = BeginJoin([qt_thread] { return SlotOf(qt_thread); });
  if (target == nullptr) return call();
  if (target == thread_state.slot) {
    RecordSelfJoin(caller);
    return call();
  }
  const ledger::Object exit = ThreadObject(*target, Kind::kThreadExit);
  const bool has_finished = WaitIn({.object = exit, .is_scope = true}, caller, call) != 0;
  if (const Recording recording; recording && has_finished) {
    FinishJoin(recording, *target, exit, caller);
  }
  return has_finished;
}

}  // namespace

WG_WRAP(bool, QInvokeFunctor,
        "_ZN11QMetaObject16invokeMethodImplEP7QObjectPN9QtPrivate15QSlotObjectBaseEN2Qt14Connection"
        "TypeEPv",
        (void* receiver, void* functor, int connection, void* result)) {
  return Invoke(receiver, connection, ThisCaller(),
                [=] { return real_QInvokeFunctor(receiver, functor, connection, result); });
}

WG_WRAP(bool, QInvokeByName,
        "_ZN11QMetaObject12invokeMethodEP7QObjectPKcN2Qt14ConnectionTypeE22QGenericReturnArgument"
        "16QGenericArgumentS7_S7_S7_S7_S7_S7_S7_S7_S7_",
        (void* receiver, const char* name, int connection, TwoWords result, TwoWords a, TwoWords b,
         TwoWords c, TwoWords d, TwoWords e, TwoWords f, TwoWords g, TwoWords h, TwoWords i,
         TwoWords j)) {
  return Invoke(receiver, connection, ThisCaller(), [&] {
    return real_QInvokeByName(receiver, name, connection, result, a, b, c, d, e, f, g, h, i, j);
  });
}

// Qt 6.5 and later pass the arguments as arrays.
#define WG_INVOKE(Name, symbol)                                                          \
  WG_WRAP(bool, Name, "_ZN11QMetaObject16invokeMethodImplEP7QObject" symbol,             \
          (void* receiver, void* method, int connection, int64_t count, void* arguments, \
           void* names, void* types)) {                                                  \
    return Invoke(receiver, connection, ThisCaller(), [=] {                              \
      return real_##Name(receiver, method, connection, count, arguments, names, types);  \
    });                                                                                  \
  }
WG_INVOKE(QInvokeByNameWithArrays,
          "PKcN2Qt14ConnectionTypeExPKPKvPKS3_PKPKN9QtPrivate18QMetaTypeInterfaceE")
WG_INVOKE(
    QInvokeFunctorWithArrays,
    "PN9QtPrivate15QSlotObjectBaseEN2Qt14ConnectionTypeExPKPKvPKPKcPKPKNS2_18QMetaTypeInterfaceE")
#undef WG_INVOKE

WG_WRAP(bool, QJoinFor, "_ZN7QThread4waitEm", (void* thread, unsigned long timeout)) {
  return JoinQThread(thread, ThisCaller(), [=] { return real_QJoinFor(thread, timeout); });
}

WG_WRAP(bool, QJoinUntil, "_ZN7QThread4waitE14QDeadlineTimer", (void* thread, TwoWords deadline)) {
  return JoinQThread(thread, ThisCaller(), [=] { return real_QJoinUntil(thread, deadline); });
}

#define WG_APPLICATION(Name, symbol)                                                \
  WG_WRAP(void, Name, symbol, (void* self, void* first, void* second, int flags)) { \
    real_##Name(self, first, second, flags);                                        \
    MarkApplicationThread();                                                        \
  }
WG_APPLICATION(QApplication, "_ZN16QCoreApplicationC1ERiPPci")
WG_APPLICATION(QApplicationBase, "_ZN16QCoreApplicationC2ERiPPci")
WG_APPLICATION(QGuiApplicationBase, "_ZN16QCoreApplicationC2ER23QCoreApplicationPrivate")

}  // namespace waitgraph::shim
