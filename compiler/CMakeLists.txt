lifc_library(passes passes USES network target)
lifc_library(tuning tuning USES passes simulate engine)
lifc_library(quantize quantize USES passes simulate PRIVATE Eigen3::Eigen)
lifc_library(mapping mapping USES target engine)
lifc_library(proof proof USES quantize engine)
lifc_library(pipeline pipeline USES proof tuning quantize mapping nir data schema engine reference
             loihi2 loihi2_device spinnaker2 spinnaker2_device spinnaker2_board)
lifc_library(verify verify USES pipeline)

lifc_library(cli cli USES verify theory construct
             PRIVATE Boost::program_options nlohmann_json::nlohmann_json)
target_compile_definitions(lifc_cli PRIVATE LIFC_VERSION="${PROJECT_VERSION}")
add_executable(lifc ${empty_source})
target_link_libraries(lifc PRIVATE lifc_cli)
