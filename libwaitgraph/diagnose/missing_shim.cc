#include "libwaitgraph/diagnose/missing_shim.h"

#include <gelf.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "libwaitgraph/symbols/elf_image.h"
#include "libwaitgraph/util/file.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

// Null if it is no ELF file, or if the shim could be loaded into it.
std::optional<BlindSpot> ExplainByFormat(const std::string& file, const std::string& name) {
  const UniqueFd fd = OpenRegularFile(file);
  const UniqueElf elf = fd ? OpenElf(fd.get()) : nullptr;
  if (elf == nullptr) return std::nullopt;
  if (gelf_getclass(elf.get()) == ELFCLASS32)
    return BlindSpot{.kind = BlindSpotKind::kOtherLibc, .name = name, .detail = "32 bits"};
  GElf_Phdr segment;
  for (int i = 0; gelf_getphdr(elf.get(), i, &segment) != nullptr; ++i) {
    if (segment.p_type != PT_INTERP) continue;
    const Elf_Data* loader = elf_getdata_rawchunk(elf.get(), static_cast<int64_t>(segment.p_offset),
                                                  segment.p_filesz, ELF_T_BYTE);
    if (loader == nullptr ||
        !Contains({static_cast<const char*>(loader->d_buf), loader->d_size}, "ld-musl")) {
      return std::nullopt;
    }
    return BlindSpot{.kind = BlindSpotKind::kOtherLibc, .name = name, .detail = "musl"};
  }
  return BlindSpot{BlindSpotKind::kStaticProgram, name};
}

// The program that runs a script. Any other file runs itself.
std::string InterpreterOf(const std::string& file) {
  std::string start(256, '\0');
  const UniqueFd fd = OpenRegularFile(file);
  start.resize(
      static_cast<size_t>(std::max<ssize_t>(read(fd.get(), start.data(), start.size()), 0)));
  const std::vector<std::string_view> words =
      Words(std::string_view(start).substr(std::min<size_t>(start.size(), 2)));
  return start.starts_with("#!") && !words.empty() ? std::string(words.front()) : file;
}

bool GainsPrivileges(const std::string& file) {
  struct stat info {};
  return (stat(file.c_str(), &info) == 0 && (info.st_mode & (S_ISUID | S_ISGID)) != 0) ||
         getxattr(file.c_str(), "security.capability", nullptr, 0) > 0;
}

}  // namespace

BlindSpot ExplainMissingShim(const std::string& file, const std::string& name) {
  if (std::optional<BlindSpot> gap = ExplainByFormat(InterpreterOf(file), name))
    return *std::move(gap);
  if (GainsPrivileges(file)) return {BlindSpotKind::kPrivilegedProgram, name};
  return {BlindSpotKind::kNoLedger, name};
}

}  // namespace waitgraph
