/* Runs a scenario program that was built as a plugin, so that its libraries are loaded late and
 * privately. */
#include <dlfcn.h>
#include <stddef.h>

int main(int argc, char** argv) {
  void* plugin = argc == 3 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : NULL;
  if (plugin == NULL) return 1;
  int (*run)(int, char**) = NULL;
  *(void**)&run = dlsym(plugin, "main");
  return run(argc - 1, argv + 1);
}
