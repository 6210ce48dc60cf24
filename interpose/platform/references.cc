#include "interpose/platform/references.h"

#include <sys/auxv.h>

#include "interpose/platform/sys.h"

namespace waitgraph::shim {

// The loader makes the whole pages of the RELRO segment read-only once it has filled them.
void Rebind(const LoadedObject& object, uint64_t place, uint64_t function) {
  const uint64_t page_size = getauxval(AT_PAGESZ);
  const uint64_t page = place / page_size * page_size;
  bool is_data = false;
  bool is_sealed = false;
  ForeignMemory memory(object.way);
  const ProgramHeaders headers = HeadersOf(object, memory);
  for (size_t i = 0; i < headers.count; ++i) {
    const Elf64_Phdr& segment = At<Elf64_Phdr>(headers.address)[i];
    const uint64_t start = object.map.l_addr + segment.p_vaddr;
    const uint64_t end = start + segment.p_memsz;
    is_data |= segment.p_type == PT_LOAD && segment.p_flags == (PF_R | PF_W) && place >= start &&
               place < end;
    is_sealed |=
        segment.p_type == PT_GNU_RELRO && page + page_size > start && page + page_size <= end;
  }
  if (!is_data) return;
  if (is_sealed && Sys(SYS_mprotect, page, page_size, PROT_READ | PROT_WRITE) != 0) return;
  Store(*At<uint64_t>(place), function);
  if (is_sealed) Sys(SYS_mprotect, page, page_size, PROT_READ);
}

}  // namespace waitgraph::shim
