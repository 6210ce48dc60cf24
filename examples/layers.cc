// Two annotated event loops. The disk calls up into the UI, against their declared layers.
#include "event_loop.h"

void SaveDocument(EventLoop& disk) {
  disk.Call([] {});
}

void ShowProgress(EventLoop& ui) {
  ui.Call([] {});
}

int main() {
  EventLoop ui("ui", {.layer = 2});
  EventLoop disk("disk", {.layer = 1});
  ui.Call([&] { SaveDocument(disk); });
  disk.Call([&] { ShowProgress(ui); });
}
