# The data targets share their source: each keeps to one format, so that its time goes there.
add_custom_target(fuzzers DEPENDS fuzz_netx fuzz_program fuzz_seeds)
foreach(format npy idx csv events bin hdf5)
  add_executable(fuzz_${format} data_fuzzer.cpp)
  target_compile_definitions(fuzz_${format} PRIVATE LIFC_FUZZ_FORMAT="${format}")
  target_link_libraries(fuzz_${format} PRIVATE lifc_data -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${format})
endforeach()

add_executable(fuzz_program program_fuzzer.cpp)
target_link_libraries(fuzz_program PRIVATE lifc_schema lifc_reference -fsanitize=fuzzer)

add_executable(fuzz_netx netx_fuzzer.cpp)
target_link_libraries(fuzz_netx PRIVATE lifc_netx lifc_reference -fsanitize=fuzzer)

add_executable(fuzz_seeds seeds.cpp)
target_link_libraries(fuzz_seeds PRIVATE lifc_data lifc_schema lifc_test_support)
