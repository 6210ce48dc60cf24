# A stranger's project. It uses an installed waitgraph, or fetches one from WAITGRAPH_URL.
cmake_minimum_required(VERSION 3.25)
project(consumer CXX)

if(WAITGRAPH_URL)
  include(FetchContent)
  FetchContent_Declare(waitgraph GIT_REPOSITORY ${WAITGRAPH_URL} GIT_TAG ${WAITGRAPH_TAG})
  FetchContent_MakeAvailable(waitgraph)
else()
  find_package(waitgraph 0.1 REQUIRED)
endif()

enable_testing()
add_executable(cache_test cache_test.cc)
target_link_libraries(cache_test PRIVATE waitgraph::annotations)
waitgraph_watch_tests(cache_test --timeout 60 -o report.json)
add_test(NAME passes COMMAND cache_test)
add_test(NAME relocks COMMAND cache_test twice)

add_executable(cache_race_test cache_test.cc)
target_link_libraries(cache_race_test PRIVATE waitgraph::annotations)
waitgraph_provoke_tests(cache_race_test --runs 20 -o provoked.json)
add_test(NAME provoked COMMAND cache_race_test)

add_executable(summarise summarise.cc)
target_link_libraries(summarise PRIVATE waitgraph::waitgraph)
