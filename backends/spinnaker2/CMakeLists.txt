lifc_library(spinnaker2 chip USES target)
file(GLOB_RECURSE firmware_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/firmware
     firmware/*.[ch] firmware/*.ld firmware/Makefile)
lifc_embed(lifc_spinnaker2 lifc::spinnaker2::firmware_sources firmware ${firmware_files})
