lifc_library(passes passes USES network target)
lifc_library(quantize quantize USES passes simulate)
lifc_library(mapping mapping USES target)
lifc_library(pipeline pipeline USES quantize mapping nir data schema engine reference loihi2
             loihi2_device)
lifc_library(verify verify USES pipeline)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(lifc ${cli_sources})
target_compile_definitions(lifc PRIVATE LIFC_VERSION="${PROJECT_VERSION}")
target_link_libraries(lifc PRIVATE lifc_verify Boost::program_options fmt::fmt
                      nlohmann_json::nlohmann_json)
