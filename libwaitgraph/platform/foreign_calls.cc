#include "libwaitgraph/platform/foreign_calls.h"

#include "libwaitgraph/platform/architecture.h"

namespace waitgraph {
namespace {

struct CallNumbers {
  long on_x86;
  long on_aarch64;
};

constexpr CallNumbers kCallNumbers[] = {
    {0, 63},     // read
    {1, 64},     // write
    {16, 29},    // ioctl
    {17, 67},    // pread64
    {18, 68},    // pwrite64
    {19, 65},    // readv
    {20, 66},    // writev
    {24, 124},   // sched_yield
    {35, 101},   // nanosleep
    {40, 71},    // sendfile
    {42, 203},   // connect
    {43, 202},   // accept
    {44, 206},   // sendto
    {45, 207},   // recvfrom
    {46, 211},   // sendmsg
    {47, 212},   // recvmsg
    {61, 260},   // wait4
    {65, 193},   // semop
    {69, 189},   // msgsnd
    {70, 188},   // msgrcv
    {72, 25},    // fcntl
    {73, 32},    // flock
    {128, 137},  // rt_sigtimedwait
    {130, 133},  // rt_sigsuspend
    {202, 98},   // futex
    {219, 128},  // restart_syscall
    {220, 192},  // semtimedop
    {230, 115},  // clock_nanosleep
    {242, 182},  // mq_timedsend
    {243, 183},  // mq_timedreceive
    {247, 95},   // waitid
    {257, 56},   // openat
    {270, 72},   // pselect6
    {271, 73},   // ppoll
    {275, 76},   // splice
    {281, 22},   // epoll_pwait
    {288, 242},  // accept4
    {299, 243},  // recvmmsg
    {307, 269},  // sendmmsg
};

constexpr long kFirstCommonCall = 424;
constexpr long kNoSuchCall = 0xffff;

}  // namespace

long OwnCallNumber(uint16_t elf_machine, long number) {
  if (elf_machine == OwnArchitecture::kElfMachine || number >= kFirstCommonCall) return number;
  for (const auto [on_x86, on_aarch64] : kCallNumbers) {
    if (elf_machine == EM_X86_64 && number == on_x86) return on_aarch64;
    if (elf_machine == EM_AARCH64 && number == on_aarch64) return on_x86;
  }
  return kNoSuchCall;
}

}  // namespace waitgraph
