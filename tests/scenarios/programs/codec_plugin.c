/* A plugin in C, with an object and a callback. */
#include <waitgraph/annotations.h>

void OpenCodec(const void* codec) {
  waitgraph_object_create(codec, "codec", 0);  // @codec_opened
}

void CloseCodec(const void* codec) {
  waitgraph_object_close(codec);
  waitgraph_object_joined(codec);
  waitgraph_object_destroy(codec);
}

/* The callback is in flight until the host ends it. */
void BeginCallback(const void* stream) { waitgraph_callback_begin(stream, "on packet"); }
