#include "tests/scenarios/programs/names/journal.h"

Journal::~Journal() = default;

pthread_mutex_t gates[2][3];
