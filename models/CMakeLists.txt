lifc_library(network network USES program)
lifc_library(nir nir USES network hdf5)
lifc_library(netx netx USES program hdf5)
lifc_library(simulate simulate USES network trace engine PRIVATE PkgConfig::Highway)
lifc_library(construct construct USES nir)
lifc_library(theory theory USES network)
# Exact numbers are its interface.
target_link_libraries(lifc_theory PUBLIC PkgConfig::Gmp)
