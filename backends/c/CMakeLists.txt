# The kernels and their tables, which the firmware and exported C share.
lifc_library(c_layers layers USES target)
lifc_embed(lifc_c_layers lifc::c::kernel_sources kernels neuron.h records.h instructions.h dense.h
           convolution.h sparse.h firing_loops.h neuron_loops.h layer.h)

lifc_library(c_export export USES c_layers)
lifc_embed(lifc_c_export lifc::c::export_sources sources network.h harness.c harness.ld)
lifc_library(c_device device USES c_export device)
