#include "libwaitgraph/diagnose/missing_shim.h"

#include <gelf.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "libwaitgraph/symbols/elf_image.h"
#include "libwaitgraph/util/file.h"

namespace waitgraph {
namespace {

bool IsStatic(const std::string& file) {
  const UniqueFd fd = OpenRegularFile(file);
  const UniqueElf elf = fd ? OpenElf(fd.get()) : nullptr;
  if (elf == nullptr) return false;
  GElf_Phdr segment;
  for (int i = 0; gelf_getphdr(elf.get(), i, &segment) != nullptr; ++i) {
    if (segment.p_type == PT_INTERP) return false;
  }
  return true;
}

bool GainsPrivileges(const std::string& file) {
  struct stat info {};
  return (stat(file.c_str(), &info) == 0 && (info.st_mode & (S_ISUID | S_ISGID)) != 0) ||
         getxattr(file.c_str(), "security.capability", nullptr, 0) > 0;
}

}  // namespace

BlindSpot ExplainMissingShim(const std::string& file, const std::string& name) {
  if (IsStatic(file)) return {BlindSpotKind::kStaticProgram, name};
  if (GainsPrivileges(file)) return {BlindSpotKind::kPrivilegedProgram, name};
  return {BlindSpotKind::kNoLedger, name};
}

}  // namespace waitgraph
