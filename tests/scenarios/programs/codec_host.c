/* Unloads the plugin that its first argument names, in the way that its second one does. */
#include <dlfcn.h>
#include <string.h>
#include <waitgraph/annotations.h>

static void Call(void* plugin, const char* name, const void* object) {
  void (*function)(const void*) = NULL;
  *(void**)&function = dlsym(plugin, name);
  function(object);
}

int main(int argc, char** argv) {
  static char codec;
  static char stream;
  void* plugin = argc == 3 ? dlopen(argv[1], RTLD_NOW) : NULL;
  if (plugin == NULL) return 1;
  const char* mode = argv[2];
  waitgraph_object_create(&stream, "stream", WAITGRAPH_OBJECT_NO_JOIN);
  Call(plugin, "OpenCodec", &codec);
  dlclose(dlopen(argv[1], RTLD_NOW)); /* This one unloads nothing. */
  Call(plugin, "BeginCallback", &stream);
  if (strcmp(mode, "callback_in_flight") != 0) waitgraph_work_end(&stream);
  if (strcmp(mode, "object_lives") != 0) Call(plugin, "CloseCodec", &codec);
  return dlclose(plugin) == 0 ? 0 : 1;  // @codec_unloaded
}
