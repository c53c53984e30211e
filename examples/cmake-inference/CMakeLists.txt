cmake_minimum_required(VERSION 3.18)
project(inference CXX)

include(cmake/dependencies.cmake)

add_library(inference INTERFACE)
target_include_directories(inference INTERFACE src)
target_link_libraries(inference INTERFACE tinyblas)
target_compile_features(inference INTERFACE cxx_std_17)

option(BENCHMARK "Build the benchmark harness" OFF)
if(BENCHMARK)
  add_executable(benchmark benchmark/runner.cxx)
  target_link_libraries(benchmark PRIVATE inference)
  set_target_properties(benchmark PROPERTIES RUNTIME_OUTPUT_DIRECTORY bin)
endif()
