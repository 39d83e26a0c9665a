lifc_library(spinnaker2 chip USES target)
file(GLOB_RECURSE firmware_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/firmware
     firmware/*.[ch] firmware/*.ld firmware/Makefile)
lifc_embed(lifc_spinnaker2 lifc::spinnaker2::firmware_sources firmware ${firmware_files})

# The route through py-spinnaker2. Its tables are emitted with the firmware's.
file(GLOB sdk_sources CONFIGURE_DEPENDS sdk/*.cpp)
target_sources(lifc_spinnaker2 PRIVATE ${sdk_sources})
target_link_libraries(lifc_spinnaker2 PRIVATE lifc_data nlohmann_json::nlohmann_json)
lifc_embed(lifc_spinnaker2 lifc::spinnaker2::sdk::scripts scripts run.py sdk_network.py
           sdk_tables.py custom_neuron/lifc_integer.py custom_neuron/neuron_model_impl.c
           custom_neuron/neuron_model_impl.h)
lifc_library(spinnaker2_board sdk/device USES device data PRIVATE nlohmann_json::nlohmann_json)

# The same runtime that `make` builds for the boards, for the device `host`.
file(GLOB runtime_sources CONFIGURE_DEPENDS firmware/*.c)
add_library(lifc_spinnaker2_firmware STATIC ${runtime_sources})
target_compile_options(lifc_spinnaker2_firmware PRIVATE -std=c11 -O3 -fno-strict-aliasing)

lifc_library(spinnaker2_device device USES device target spinnaker2_firmware)
