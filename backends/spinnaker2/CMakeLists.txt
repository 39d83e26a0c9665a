# The firmware's records and sources, which both routes onto the chip emit.
lifc_library(spinnaker2_format format USES target c_layers)
file(GLOB_RECURSE firmware_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/firmware
     firmware/*.[ch] firmware/*.ld firmware/Makefile)
lifc_embed(lifc_spinnaker2_format lifc::spinnaker2::own_firmware_sources firmware ${firmware_files})

lifc_library(spinnaker2 chip USES spinnaker2_format spinnaker2_sdk)

# The route through py-spinnaker2.
lifc_library(spinnaker2_sdk sdk USES spinnaker2_format)
lifc_embed(lifc_spinnaker2_sdk lifc::spinnaker2::sdk::scripts scripts run.py sdk_network.py
           sdk_board.py sdk_synapses.py custom_neuron/lifc_integer.py custom_neuron/neuron_model_impl.c
           custom_neuron/neuron_model_impl.h ${shared_scripts})
lifc_library(spinnaker2_board sdk/device USES device)

# The same runtime that `make` builds for the boards, for the device `host`.
file(GLOB runtime_sources CONFIGURE_DEPENDS firmware/*.c)
add_library(lifc_spinnaker2_firmware STATIC ${runtime_sources})
target_include_directories(lifc_spinnaker2_firmware PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(lifc_spinnaker2_firmware PRIVATE -std=c11 -O3 -fno-strict-aliasing)

lifc_library(spinnaker2_device device USES device spinnaker2_format spinnaker2_firmware)
