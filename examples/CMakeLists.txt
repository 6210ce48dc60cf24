find_package(PkgConfig REQUIRED)
pkg_check_modules(clients REQUIRED IMPORTED_TARGET GLOBAL hiredis libpq)

# These files share names, since no two see each other.
set(CMAKE_UNITY_BUILD OFF)

add_library(example_settings INTERFACE)
target_compile_options(example_settings INTERFACE -g -O0)
target_link_libraries(example_settings
  INTERFACE Threads::Threads waitgraph::annotations waitgraph_warnings ${CMAKE_DL_LIBS})

function(add_example name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE example_settings)
endfunction()

add_example(bank bank.cc)
add_example(session session.cc)
add_example(layers layers.cc)
add_example(owned_worker owned_worker.cc)
add_example(plugin_teardown plugin/main.cc)

add_library(decoder MODULE plugin/decoder.cc)
target_link_libraries(decoder PRIVATE example_settings)
# GCC's unique symbols would keep dlclose from unloading it.
target_compile_options(decoder PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>)
add_dependencies(plugin_teardown decoder)

find_package(Boost REQUIRED)
add_example(asio_tasks asio_tasks.cc)
target_link_libraries(asio_tasks PRIVATE Boost::headers)
# Boost 1.74 does not know that Clang has coroutines.
target_compile_definitions(asio_tasks PRIVATE BOOST_ASIO_HAS_CO_AWAIT BOOST_ASIO_HAS_STD_COROUTINE)

foreach(service orders inventory)
  add_example(shop_${service} shop/${service}.cc)
  target_link_libraries(shop_${service} PRIVATE PkgConfig::clients)
endforeach()
