#include "libwaitgraph/process/core_file.h"

#include <fmt/format.h>
#include <gelf.h>
#include <sys/procfs.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "libwaitgraph/capture/glibc.h"
#include "libwaitgraph/process/thread_sample.h"
#include "libwaitgraph/symbols/elf_image.h"
#include "libwaitgraph/util/file.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

class CoreMemory final : public Memory {
 public:
  CoreMemory(UniqueFd fd, std::vector<GElf_Phdr> segments)
      : fd_(std::move(fd)), segments_(std::move(segments)) {
    std::ranges::sort(segments_, {}, &GElf_Phdr::p_vaddr);
  }

  size_t ReadSome(Address address, std::span<std::byte> into) const override {
    size_t done = 0;
    while (done < into.size()) {
      const uint64_t at = Raw(address) + done;
      const auto after = std::ranges::upper_bound(segments_, at, {}, &GElf_Phdr::p_vaddr);
      if (after == segments_.begin()) break;
      const GElf_Phdr& segment = *std::prev(after);
      const uint64_t offset = at - segment.p_vaddr;
      if (offset >= segment.p_filesz) break;
      const ssize_t size = pread(fd_.get(), &into[done],
                                 std::min<uint64_t>(into.size() - done, segment.p_filesz - offset),
                                 static_cast<off_t>(segment.p_offset + offset));
      if (size <= 0) break;
      done += static_cast<size_t>(size);
    }
    return done;
  }

 private:
  UniqueFd fd_;
  std::vector<GElf_Phdr> segments_;
};

// A core does not say which mappings were shared, but those that only sharing gives a name.
bool LooksShared(std::string_view path) {
  return path.starts_with("/dev/") || path.starts_with("/memfd:") || path.starts_with("/SYSV");
}

#if defined(__x86_64__)

// A call that the dump interrupted has EINTR, or one of the kernel's own codes for restarting it.
std::optional<SystemCall> InterruptedCall(const user_regs_struct& kernel) {
  const auto result = static_cast<int64_t>(kernel.rax);
  if (static_cast<int64_t>(kernel.orig_rax) < 0 ||
      (result != -EINTR && (result > -512 || result < -516)))
    return std::nullopt;
  return SystemCall{static_cast<long>(kernel.orig_rax),
                    {kernel.rdi, kernel.rsi, kernel.rdx, kernel.r10, kernel.r8, kernel.r9}};
}

Address ThreadPointer(const user_regs_struct& kernel) { return Address{kernel.fs_base}; }

#else  // CheckHeader refuses every core there.

std::optional<SystemCall> InterruptedCall(const user_regs_struct& /*kernel*/) {
  return std::nullopt;
}
Address ThreadPointer(const user_regs_struct& /*kernel*/) { return {}; }

#endif

class NoteReader {
 public:
  explicit NoteReader(ProcessFacts& process) : process_(process) {}

  void Read(Elf* elf, const GElf_Phdr& segment, uint64_t file_size) {
    if (segment.p_offset >= file_size) return;
    Elf_Data* data =
        elf_getdata_rawchunk(elf, static_cast<int64_t>(segment.p_offset),
                             std::min(segment.p_filesz, file_size - segment.p_offset), ELF_T_NHDR);
    GElf_Nhdr note;
    size_t name = 0;
    size_t body = 0;
    for (size_t at = 0; (at = gelf_getnote(data, at, &note, &name, &body)) > 0;) {
      const auto* bytes = static_cast<const std::byte*>(data->d_buf);
      if (note.n_namesz != sizeof("CORE") || std::memcmp(bytes + name, "CORE", sizeof("CORE")) != 0)
        continue;
      const CopiedMemory contents(Address{}, {bytes + body, bytes + body + note.n_descsz});
      if (note.n_type == NT_PRSTATUS) ReadThread(contents);
      if (note.n_type == NT_PRPSINFO) ReadProcess(contents);
      if (note.n_type == NT_AUXV) ReadAuxiliaryVector(contents, note.n_descsz);
      if (note.n_type == NT_FILE) ReadFiles(contents, note.n_descsz);
    }
  }

  std::vector<Mapping> mappings;
  std::vector<Address> thread_pointers;  // One for each thread.

 private:
  void ReadThread(const Memory& note) {
    const auto status = note.Read<elf_prstatus>(Address{});
    if (!status) return;
    user_regs_struct kernel{};
    static_assert(sizeof(kernel) == sizeof(status->pr_reg));
    std::memcpy(&kernel, status->pr_reg, sizeof(kernel));
    ThreadState thread{.tid = status->pr_pid,
                       .inner_tid = status->pr_pid,
                       .state = RunState::kRunning,
                       .registers = RegistersFrom(kernel)};
    thread.call = InterruptedCall(kernel);
    if (thread.call) {
      thread.state = RunState::kSleeping;
      thread.is_settled = true;  // Every thread was stopped at once, so one look is enough.
    }
    process_.threads.push_back(std::move(thread));
    thread_pointers.push_back(ThreadPointer(kernel));
  }

  void ReadProcess(const Memory& note) {
    const auto info = note.Read<elf_prpsinfo>(Address{});
    if (!info) return;
    process_.pid = process_.inner_pid = info->pr_pid;
    process_.name = TextOf(info->pr_fname);
    process_.forked_without_exec = (info->pr_flag & kForkedWithoutExec) != 0;
  }

  void ReadAuxiliaryVector(const Memory& note, size_t size) {
    for (const Elf64_auxv_t& entry :
         note.ReadArray<Elf64_auxv_t>(Address{}, size / sizeof(Elf64_auxv_t))) {
      const Address value{entry.a_un.a_val};
      if (entry.a_type == AT_ENTRY) process_.entry_point = value;
      if (entry.a_type == AT_SYSINFO_EHDR) {
        mappings.push_back(
            {.start = value, .end = value + kPageSize, .is_executable = true, .path = "[vdso]"});
      }
    }
  }

  // The count and the page size, then three numbers for each file, then the paths.
  void ReadFiles(const Memory& note, size_t size) {
    struct Entry {
      Address start;
      Address end;
      uint64_t page;
    };
    constexpr Address kEntries{2 * sizeof(uint64_t)};
    const uint64_t count =
        std::min(note.Read<uint64_t>(Address{}).value_or(0), size / sizeof(Entry));
    const uint64_t page_size = note.Read<uint64_t>(Address{sizeof(uint64_t)}).value_or(0);
    const std::vector<char> text = note.ReadArray<char>(kEntries + count * sizeof(Entry), size);
    auto path = text.begin();
    for (const Entry& entry : note.ReadArray<Entry>(kEntries, count)) {
      const auto end = std::find(path, text.end(), '\0');
      if (end == text.end()) break;
      mappings.push_back({.start = entry.start,
                          .end = entry.end,
                          .offset = entry.page * page_size,
                          .path = {path, end}});
      mappings.back().is_shared = LooksShared(mappings.back().path);
      path = end + 1;
    }
  }

  ProcessFacts& process_;
};

// gcore numbers threads as seen from outside a container, and owner fields as seen from inside.
void FindInnerTids(ProcessFacts& process, const std::vector<Address>& thread_pointers) {
  for (size_t i = 0; i < process.threads.size(); ++i) {
    ThreadState& thread = process.threads[i];
    const std::optional<pid_t> inner = glibc::TidOf(*process.memory, thread_pointers[i]);
    process.lists_every_inner_tid &= inner.has_value();
    thread.inner_tid = inner.value_or(thread.tid);
    if (thread.tid != process.pid) continue;
    process.inner_pid = thread.inner_tid;
    thread.name = process.name;
  }
  std::ranges::sort(process.threads, {}, &ThreadState::tid);
}

void DescribeProgram(Target& target) {
  const Module* program = target.symbolizer().ModuleAt(target.entry_point);
  if (program == nullptr) return;
  target.name = BaseName(program->path);
  const std::optional<Module> given = ReadModuleFile(target.executable, program->start);
  if (given && !program->build_id.empty() && given->build_id != program->build_id) {
    target.blind_spots.push_back(fmt::format(
        "{} is not the build that made this core (its build-id differs), so it was not used",
        target.executable));
  }
}

absl::Status CheckHeader(Elf* elf) {
  GElf_Ehdr header;
  if (elf == nullptr || gelf_getehdr(elf, &header) == nullptr) {
    return absl::DataLossError(
        "is too short or too damaged to be read as a core file; copy it again");
  }
  if (header.e_type != ET_CORE) {
    return absl::InvalidArgumentError(
        "is a program or library, not a core file; make a core with gcore PID, and name its "
        "program with --exe");
  }
  if (!kIsX86)
    return absl::UnimplementedError(
        "is a core file, and waitgraph reads those only on x86-64; try gdb");
  if (header.e_machine != EM_X86_64 || header.e_ident[EI_CLASS] != ELFCLASS64) {
    return absl::UnimplementedError(
        fmt::format("is a core of another architecture (ELF machine {}), and waitgraph reads "
                    "x86-64 only; try gdb-multiarch",
                    header.e_machine));
  }
  return absl::OkStatus();
}

}  // namespace

bool IsElfFile(const std::string& path) {
  const UniqueFd fd = OpenRegularFile(path);
  std::array<char, SELFMAG> magic{};
  return read(fd.get(), magic.data(), SELFMAG) == SELFMAG &&
         std::memcmp(magic.data(), ELFMAG, SELFMAG) == 0;
}

absl::StatusOr<std::shared_ptr<Target>> OpenCore(const std::string& path,
                                                 const CoreOptions& options) {
  UniqueFd fd = OpenRegularFile(path);
  const UniqueElf elf = OpenElf(fd.get());
  if (absl::Status status = CheckHeader(elf.get()); !status.ok()) return status;
  const auto file_size = static_cast<uint64_t>(lseek(fd.get(), 0, SEEK_END));

  ProcessFacts process{.root = options.sysroot, .executable = options.executable};
  NoteReader notes(process);
  std::vector<GElf_Phdr> loaded;
  uint64_t whole_size = 0;
  GElf_Phdr segment;
  for (int i = 0; gelf_getphdr(elf.get(), i, &segment) != nullptr; ++i) {
    whole_size = std::max(whole_size, segment.p_offset + segment.p_filesz);
    if (segment.p_type == PT_LOAD) loaded.push_back(segment);
    if (segment.p_type == PT_NOTE) notes.Read(elf.get(), segment, file_size);
  }
  const std::string shortfall =
      fmt::format("is truncated to {} of its {} bytes", file_size, whole_size);
  if (process.threads.empty()) {
    return absl::DataLossError(
        fmt::format("{}; dump it again, with enough disk space and ulimit -c unlimited",
                    whole_size > file_size ? shortfall + ", and its list of threads is lost"
                                           : "is truncated or damaged, and lists no threads"));
  }
  if (whole_size > file_size) {
    process.blind_spots.push_back(
        fmt::format("{} {}, so owners and stacks may be missing", path, shortfall));
  }
  process.memory = std::make_shared<CoreMemory>(std::move(fd), std::move(loaded));
  process.lists_every_inner_tid = whole_size <= file_size;
  FindInnerTids(process, notes.thread_pointers);
  std::ranges::sort(notes.mappings, {}, &Mapping::end);
  process.read_mappings = [mappings = std::move(notes.mappings)] { return mappings; };

  auto target = std::make_shared<Target>(std::move(process));
  target->ledger_problem = target->FindLedger();
  if (absl::IsUnimplemented(target->ledger_problem)) {
    return absl::UnimplementedError("cannot be read: " +
                                    std::string(target->ledger_problem.message()));
  }
  target->ReadLedgerThreads();
  DescribeProgram(*target);
  return target;
}

}  // namespace waitgraph
