lifc_library(passes passes USES network simulate target)
lifc_library(lower lower USES passes schema)
lifc_library(tuning tuning USES passes simulate engine)
lifc_library(quantize quantize USES passes simulate reference PRIVATE Eigen3::Eigen)
lifc_library(mapping mapping USES target engine)
lifc_library(proof proof USES quantize engine reference)
lifc_library(evaluate evaluate USES simulate data engine reference schema)
lifc_library(targets targets USES loihi2 loihi2_device spinnaker2 spinnaker2_device spinnaker2_board
             c_device)
lifc_library(pipeline pipeline USES lower proof tuning mapping evaluate schema)
lifc_library(directory directory USES targets nir schema engine mapping quantize)
lifc_library(verify verify USES pipeline directory)
lifc_library(report report USES verify)
lifc_embed(lifc_report lifc::report::style_sheets report report.css)

lifc_library(api api USES report theory construct netx)
lifc_library(cli cli USES api PRIVATE Boost::program_options)
target_compile_definitions(lifc_cli PRIVATE LIFC_VERSION="${PROJECT_VERSION}")
lifc_embed(lifc_cli lifc::cli::demo_files ../models/examples tutorial.nir calibration-images.idx.gz
           test-images.idx.gz test-labels.idx.gz)
add_executable(lifc ${empty_source})
target_link_libraries(lifc PRIVATE lifc_cli)

lifc_library(capi capi USES api)
target_compile_definitions(lifc_capi PRIVATE LIFC_VERSION="${PROJECT_VERSION}")

# liblifc.so exports the C API and nothing else. It lies beside the worker that it starts.
add_library(lifc_shared SHARED ${empty_source})
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/capi/exports.map)
target_link_libraries(lifc_shared PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,lifc_capi>)
# A RUNPATH would hide the host program's own search path. conda's Python would then get the
# system's C++ runtime, which is too old for a PyTorch that is imported later.
target_link_options(lifc_shared PRIVATE LINKER:--version-script=${exports},--disable-new-dtags)
target_include_directories(lifc_shared INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/capi/include>)
set_target_properties(lifc_shared PROPERTIES OUTPUT_NAME lifc SOVERSION 0 LINK_DEPENDS ${exports}
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

include(packaging/install.cmake)
