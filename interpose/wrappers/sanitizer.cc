// GCC's shared AddressSanitizer refuses to start behind another preloaded library without this.
#include "interpose/platform/words.h"

WG_EXPORT const char* AsanDefaultOptions() asm("__asan_default_options");
const char* AsanDefaultOptions() { return "verify_asan_link_order=0"; }
