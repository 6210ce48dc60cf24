// ELF files as they lie in memory and on disk.
#pragma once

#include <libelf.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libwaitgraph/model/address_space.h"

namespace waitgraph {

struct ElfCloser {
  void operator()(Elf* elf) const { elf_end(elf); }
};
using UniqueElf = std::unique_ptr<Elf, ElfCloser>;

// Null unless `fd` is an ELF file. It stays in use for as long as the result does.
UniqueElf OpenElf(int fd);

// The extent and build id of the file whose header is loaded at `start`.
std::optional<Module> ReadLoadedModule(const Memory& memory, Address start);

// The same where that memory was not saved, from a file that is taken to be the right one.
std::optional<Module> ReadModuleFile(const std::string& path, Address start);

// The loaded parts of a file, put back where they were in it. That gives the unwind tables and
// exported symbols of the vDSO, or of a library that has been deleted.
std::vector<char> RebuildFile(const Memory& memory, Address start);

std::string BuildIdOf(Elf* elf);

// Of that section. A debug file also lists the sections that it has left out.
bool HasContents(Elf* elf, std::string_view name);

// What its compressed sections come to.
uint64_t InflatedSize(Elf* elf);

}  // namespace waitgraph
