// Hangs on a lock that its first plugin took, after the second has got that plugin's address.
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

static pthread_mutex_t leaked = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t other = PTHREAD_MUTEX_INITIALIZER;

static void* Unload(void* plugin) {
  dlclose(plugin);
  return NULL;
}

static void* TakeIn(const char* path, const char* function, pthread_mutex_t* mutex) {
  void* plugin = dlopen(path, RTLD_NOW);
  if (plugin == NULL) abort();
  int (*take)(pthread_mutex_t*) = NULL;
  *(void**)&take = dlsym(plugin, function);
  take(mutex);
  pthread_t unloader;
  pthread_create(&unloader, NULL, Unload, plugin);
  pthread_join(unloader, NULL);
  return *(void**)&take;
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  TakeIn(argv[1], "TakeFirst", &other);  // So that the unloader's stack is mapped.
  pthread_mutex_unlock(&other);
  const void* first = TakeIn(argv[1], "TakeFirst", &leaked);
  if (TakeIn(argv[2], "TakeLater", &other) != first) return 3;
  pthread_mutex_unlock(&other);
  pthread_mutex_lock(&leaked);
  return 0;
}
