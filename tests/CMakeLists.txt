find_package(GTest QUIET)
lifc_require(GTest_FOUND)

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

lifc_test(unit/runtime unit reference engine schema device)
lifc_test(unit/data unit data)
target_link_libraries(test_unit_data PRIVATE ZLIB::ZLIB)
lifc_test(unit/engine unit engine reference)
lifc_test(unit/nir unit nir simulate data)
lifc_test(unit/simulate unit verify)
lifc_test(unit/compiler unit verify theory construct)
lifc_test(unit/vendors unit spinnaker2 reference)
lifc_test(unit/spinnaker2 unit spinnaker2 spinnaker2_device mapping reference)
lifc_test(unit/c unit c_device reference)
lifc_test(unit/proof unit verify)
lifc_test(unit/theory unit theory nir simulate tuning)
lifc_test(unit/construct unit construct verify)
lifc_test(unit/capi unit capi)
lifc_test(conformance device verify)

add_executable(bench_large_network EXCLUDE_FROM_ALL bench/large_network.cpp)
target_link_libraries(bench_large_network PRIVATE lifc_verify fmt::fmt)
add_executable(bench_library EXCLUDE_FROM_ALL bench/library.cpp)
target_link_libraries(bench_library PRIVATE lifc_verify fmt::fmt)

# The custom neuron for py-spinnaker2, in the stand-in that the end-to-end tests run it in. This
# gives it the compiler's warnings and the linter its include folders.
set(custom_neuron ${PROJECT_SOURCE_DIR}/backends/spinnaker2/scripts/custom_neuron)
add_library(custom_neuron OBJECT ${custom_neuron}/neuron_model_impl.c
            e2e/stand_ins/sdk/chip_side/neuron.c)
target_include_directories(custom_neuron PRIVATE ${custom_neuron} e2e/stand_ins/sdk/chip_side
                           ${PROJECT_SOURCE_DIR})

# Likewise what includes an export. The board's program is for Arm alone, so nothing builds this.
add_library(export_users OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/backends/c/sources/harness.c
            e2e/boards/classifier.c)
target_include_directories(export_users PRIVATE support/c_model ${PROJECT_SOURCE_DIR})

# Likewise the C example, which is a project of its own.
add_library(c_example OBJECT ${PROJECT_SOURCE_DIR}/compiler/examples/c/classify.c)
target_link_libraries(c_example PRIVATE lifc_shared)
