find_package(GTest REQUIRED)

lifc_library(test_support support USES base program network PRIVATE GTest::gmock)

if(LIFC_FUZZ)
  add_subdirectory(fuzz)
endif()

# lifc_test(FOLDER LABEL lifc libraries...) makes one test program of the sources in FOLDER.
function(lifc_test folder label)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(NOT sources)
    return()
  endif()
  string(REPLACE "/" "_" name "test_${folder}")
  add_executable(${name} ${sources})
  list(TRANSFORM ARGN PREPEND lifc_)
  target_link_libraries(${name} PRIVATE ${ARGN} lifc_test_support fmt::fmt GTest::gmock_main
                        nlohmann_json::nlohmann_json)
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES LABELS ${label} TIMEOUT 900
                       ENVIRONMENT LIFC_SOURCE_DIR=${PROJECT_SOURCE_DIR})
endfunction()

lifc_test(unit/runtime unit reference engine schema)
lifc_test(unit/data unit data)
target_link_libraries(test_unit_data PRIVATE ZLIB::ZLIB)
lifc_test(unit/engine unit engine reference)
lifc_test(unit/nir unit nir simulate data)
lifc_test(unit/compiler unit pipeline)
lifc_test(unit/theory unit theory nir simulate tuning)
lifc_test(unit/construct unit construct pipeline)
lifc_test(conformance device pipeline)

add_executable(bench_large_network EXCLUDE_FROM_ALL bench/large_network.cpp)
target_link_libraries(bench_large_network PRIVATE lifc_pipeline fmt::fmt)
