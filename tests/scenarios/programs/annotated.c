/* Holds a lock over a call into the plugin that its argument names. */
#include <dlfcn.h>
#include <pthread.h>
#include <waitgraph/annotations.h>

static pthread_mutex_t mu = PTHREAD_MUTEX_INITIALIZER;

int main(int argc, char** argv) {
  void* plugin = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
  if (plugin == NULL) return 1;
  void (*notify)(void) = NULL;
  *(void**)&notify = dlsym(plugin, "NotifyListeners");
  waitgraph_set_name(&mu, "listeners");
  pthread_mutex_lock(&mu);
  notify();
  pthread_mutex_unlock(&mu);
  return dlclose(plugin);
}
