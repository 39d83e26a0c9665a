lifc_library(network network USES program)
lifc_library(nir nir USES network hdf5)
lifc_library(simulate simulate USES network trace PRIVATE PkgConfig::Highway)
