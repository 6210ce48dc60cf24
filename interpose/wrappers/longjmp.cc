// longjmp, by which a signal handler can leave a wait, or the shim itself.
#include "interpose/core/jumps.h"
#include "interpose/platform/arch.h"
#include "interpose/platform/libc.h"
#include "interpose/platform/real.h"

// _FORTIFY_SOURCE renames the declarations in libc's header, so these are named by their symbols.
#define WG_JUMP(Name, symbol)                               \
  WG_REAL_SYMBOL(Name, void(void*, int), symbol, nullptr);  \
  WG_EXPORT void Name(void* buffer, int value) asm(symbol); \
  void Name(void* buffer, int value) {                      \
    RecordJump(ThisCaller().sp, libc::JumpTarget(buffer));  \
    real_##Name(buffer, value);                             \
  }

namespace waitgraph::shim {

WG_JUMP(LongJump, "longjmp")
WG_JUMP(BareLongJump, "_longjmp")
WG_JUMP(SignalLongJump, "siglongjmp")
WG_JUMP(CheckedLongJump, "__longjmp_chk")

}  // namespace waitgraph::shim
