cmake_minimum_required(VERSION 3.25)
project(lifc VERSION 0.1.0 LANGUAGES NONE
        DESCRIPTION "Compiles spiking networks for neuromorphic chips, and verifies them")

option(LIFC_TESTS "Build the tests and benchmarks" ON)
option(LIFC_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(LIFC_SELF_CONTAINED "Link the C++ libraries and their runtime statically, as the wheel does" OFF)
option(LIFC_FUZZ "Build the libFuzzer targets; needs clang" OFF)

find_program(LIFC_CCACHE ccache)
include(compiler/packaging/dependencies.cmake)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Without contraction, float results do not depend on whether the CPU has fused multiply-add.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffp-contract=off)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  add_compile_options(-fvect-cost-model=dynamic -fno-semantic-interposition)
endif()
if(LIFC_SANITIZE)
  add_compile_options(-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()
if(LIFC_FUZZ)
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    message(FATAL_ERROR "LIFC_FUZZ needs clang; use the fuzz preset")
  endif()
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

if(LIFC_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # Relative paths let clones share one cache, and the sloppiness admits precompiled headers.
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}
      CCACHE_NOHASHDIR=1
      CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime ${LIFC_CCACHE})
endif()

# For targets that only gather other things.
set(empty_source ${PROJECT_BINARY_DIR}/empty.cpp)
file(CONFIGURE OUTPUT ${empty_source} CONTENT "")

# Parsing these headers would otherwise take about 40% of the build.
add_library(lifc_common_headers OBJECT ${empty_source})
target_link_libraries(lifc_common_headers PRIVATE ${fmt})
target_precompile_headers(lifc_common_headers PRIVATE <algorithm> <chrono> <cmath> <filesystem>
                          <fmt/format.h> <functional> <map> <memory> <numeric> <optional> <set>
                          <span> <variant>)

# lifc_library(NAME FOLDER [USES lifc libraries...] [PRIVATE outside libraries...])
# Makes the static library lifc_NAME from the sources in FOLDER.
function(lifc_library name folder)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "USES;PRIVATE")
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/*.h)
  add_library(lifc_${name} STATIC ${sources})
  set_target_properties(lifc_${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_include_directories(lifc_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  list(TRANSFORM arg_USES PREPEND lifc_)
  target_link_libraries(lifc_${name} PUBLIC ${arg_USES} PRIVATE ${fmt} ${arg_PRIVATE})
  target_precompile_headers(lifc_${name} REUSE_FROM lifc_common_headers)
endfunction()

add_subdirectory(runtime)
add_subdirectory(models)
add_subdirectory(backends)
add_subdirectory(compiler)
if(LIFC_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
