#ifdef UNLOADABLE
extern int defined_nowhere;
int Probe(void) { return defined_nowhere; }
#else
extern void g_mutex_lock(void*) __attribute__((weak));
int Probe(void) { return g_mutex_lock != 0; }
#endif
