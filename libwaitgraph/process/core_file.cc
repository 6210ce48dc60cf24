#include "libwaitgraph/process/core_file.h"

#include <fmt/format.h>
#include <gelf.h>
#include <sys/procfs.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "libwaitgraph/platform/foreign_calls.h"
#include "libwaitgraph/symbols/elf_image.h"
#include "libwaitgraph/util/file.h"

namespace waitgraph {
namespace {

class CoreMemory final : public Memory {
 public:
  CoreMemory(UniqueFd fd, std::vector<GElf_Phdr> segments, uint16_t machine)
      : fd_(std::move(fd)), segments_(std::move(segments)), machine_(machine) {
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

  std::optional<uint16_t> ElfMachine() const override { return machine_; }

 private:
  UniqueFd fd_;
  std::vector<GElf_Phdr> segments_;
  uint16_t machine_;
};

// A core does not say which mappings were shared, but those that only sharing gives a name.
bool LooksShared(std::string_view path) {
  return path.starts_with("/dev/") || path.starts_with("/memfd:") || path.starts_with("/SYSV");
}

class NoteReader {
 public:
  NoteReader(CoreContents& core, uint16_t machine) : core_(core), machine_(machine) {}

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
      if (note.n_type == NT_PRSTATUS)
        machine_ == EM_X86_64 ? ReadThread<X86>(contents) : ReadThread<Aarch64>(contents);
      if (note.n_type == NT_PRPSINFO) ReadProcess(contents);
      if (note.n_type == NT_AUXV) ReadAuxiliaryVector(contents, note.n_descsz);
      if (note.n_type == NT_FILE) ReadFiles(contents, note.n_descsz);
    }
  }

 private:
  // Only the registers in this note differ between the architectures.
  template <typename Architecture>
  void ReadThread(const Memory& note) {
    const auto tid = note.Read<pid_t>(Address{offsetof(elf_prstatus, pr_pid)});
    const auto kernel =
        note.Read<typename Architecture::KernelRegisters>(Address{offsetof(elf_prstatus, pr_reg)});
    if (!tid || !kernel) return;
    std::optional<SystemCall> call = kernel->InterruptedCall();
    if (call) call->number = OwnCallNumber(machine_, call->number);
    core_.threads.push_back(
        {.tid = *tid,
         .inner_tid = *tid,
         .state = call ? RunState::kSleeping : RunState::kRunning,
         .call = call,
         .registers = Registers::From<Architecture>(kernel->Pc(), kernel->ByDwarfNumber())});
    core_.thread_pointers[*tid] = kernel->ThreadPointer();
  }

  void ReadProcess(const Memory& note) {
    const auto info = note.Read<elf_prpsinfo>(Address{});
    if (!info) return;
    core_.facts.pid = core_.facts.inner_pid = info->pr_pid;
    core_.facts.name = std::string(info->pr_fname, strnlen(info->pr_fname, sizeof(info->pr_fname)));
    core_.facts.forked_without_exec = (info->pr_flag & kForkedWithoutExec) != 0;
  }

  void ReadAuxiliaryVector(const Memory& note, size_t size) {
    for (const Elf64_auxv_t& entry :
         note.ReadArray<Elf64_auxv_t>(Address{}, size / sizeof(Elf64_auxv_t))) {
      const Address value{entry.a_un.a_val};
      if (entry.a_type == AT_ENTRY) core_.files.entry_point = value;
      if (entry.a_type == AT_SYSINFO_EHDR) {
        core_.mappings.push_back(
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
      core_.mappings.push_back({.start = entry.start,
                                .end = entry.end,
                                .offset = entry.page * page_size,
                                .path = {path, end}});
      core_.mappings.back().is_shared = LooksShared(core_.mappings.back().path);
      path = end + 1;
    }
  }

  CoreContents& core_;
  uint16_t machine_;
};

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
  if ((header.e_machine != EM_X86_64 && header.e_machine != EM_AARCH64) ||
      header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB) {
    return absl::UnimplementedError(
        fmt::format("is a core of another architecture (ELF machine {}), and waitgraph reads "
                    "x86-64 and aarch64 only; try gdb-multiarch",
                    header.e_machine));
  }
  return absl::OkStatus();
}

}  // namespace

std::string RootOf(const CoreOptions& options) {
  std::error_code error;
  return options.sysroot.empty() ? "" : std::filesystem::absolute(options.sysroot, error).native();
}

bool IsElfFile(const std::string& path) {
  const UniqueFd fd = OpenRegularFile(path);
  std::array<char, SELFMAG> magic{};
  return read(fd.get(), magic.data(), SELFMAG) == SELFMAG &&
         std::memcmp(magic.data(), ELFMAG, SELFMAG) == 0;
}

absl::StatusOr<std::unique_ptr<CoreProcess>> OpenCore(const std::string& path,
                                                      const CoreOptions& options) {
  UniqueFd fd = OpenRegularFile(path);
  const UniqueElf elf = OpenElf(fd.get());
  if (absl::Status status = CheckHeader(elf.get()); !status.ok()) return status;
  const auto file_size = static_cast<uint64_t>(lseek(fd.get(), 0, SEEK_END));

  CoreContents core{.files = {.root = RootOf(options), .executable = options.executable}};
  const uint16_t machine = elf64_getehdr(elf.get())->e_machine;
  NoteReader notes(core, machine);
  std::vector<GElf_Phdr> loaded;
  uint64_t whole_size = 0;
  GElf_Phdr segment;
  for (int i = 0; gelf_getphdr(elf.get(), i, &segment) != nullptr; ++i) {
    whole_size = std::max(whole_size, segment.p_offset + segment.p_filesz);
    if (segment.p_type == PT_LOAD) loaded.push_back(segment);
    if (segment.p_type == PT_NOTE) notes.Read(elf.get(), segment, file_size);
  }
  if (core.threads.empty()) {
    return absl::DataLossError(
        (whole_size > file_size
             ? fmt::format("is truncated to {} of its {} bytes, and its list of threads is lost",
                           file_size, whole_size)
             : "is truncated or damaged, and lists no threads") +
        "; dump it again, with enough disk space and ulimit -c unlimited");
  }
  if (whole_size > file_size) {
    core.blind_spots.push_back({.kind = BlindSpotKind::kTruncatedCore,
                                .path = path,
                                .count = file_size,
                                .limit = whole_size});
  }
  core.memory = std::make_shared<CoreMemory>(std::move(fd), std::move(loaded), machine);
  core.is_whole = whole_size <= file_size;
  std::ranges::sort(core.threads, {}, &ThreadFacts::tid);
  std::ranges::sort(core.mappings, {}, &Mapping::end);
  return std::make_unique<CoreProcess>(std::move(core));
}

}  // namespace waitgraph
