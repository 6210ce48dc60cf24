// OpenMP locks and critical sections, as GCC's code calls them. Clang's tools lack its omp.h.
#include <array>

#include "tests/scenarios/programs/scenario.h"

extern "C" {
void omp_init_lock(void* lock);
void omp_set_lock(void* lock);
void omp_unset_lock(void* lock);
void omp_init_nest_lock(void* lock);
void omp_set_nest_lock(void* lock);
void omp_unset_nest_lock(void* lock);
void GOMP_critical_start();
void GOMP_critical_end();
}

std::array<void*, 2> totals_lock;
std::array<void*, 2> tree_lock;

SCENARIO(lock_and_critical_section) {
  omp_init_lock(&totals_lock);
  Invert([] { omp_set_lock(&totals_lock); }, [] { GOMP_critical_start(); });
}

SCENARIO(correct) {
  omp_init_lock(&totals_lock);
  omp_init_nest_lock(&tree_lock);
  const auto work = [] {
    GOMP_critical_start();
    omp_set_nest_lock(&tree_lock);
    omp_set_nest_lock(&tree_lock);
    omp_set_lock(&totals_lock);
    Linger();
    omp_unset_lock(&totals_lock);
    omp_unset_nest_lock(&tree_lock);
    omp_unset_nest_lock(&tree_lock);
    GOMP_critical_end();
  };
  RunTogether({{"one", work}, {"two", work}});
}
