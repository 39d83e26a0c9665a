lifc_library(base base PRIVATE Threads::Threads nlohmann_json::nlohmann_json)
target_include_directories(lifc_base SYSTEM PRIVATE ${utf8cpp_FOLDER})
lifc_library(program program USES base PRIVATE PkgConfig::Highway)
lifc_library(trace trace USES program)
lifc_library(reference reference USES trace)
lifc_library(engine engine USES trace PRIVATE PkgConfig::Highway)
# The kernels let signed lanes wrap, and GCC's NEON intrinsics are plain signed arithmetic.
set_source_files_properties(engine/kernels.cpp engine/matrix_kernels.cpp
                            engine/convolution_kernels.cpp engine/row_sums.cpp program/round_input.cpp
                            PROPERTIES COMPILE_OPTIONS -fwrapv SKIP_PRECOMPILE_HEADERS ON)
lifc_library(hdf5 hdf5 USES base PRIVATE HDF5::HDF5 PkgConfig::Lzf)
# The oldest HDF5 that lifc builds with, whose calls later ones keep.
target_compile_definitions(lifc_hdf5 PRIVATE H5_USE_110_API)
lifc_library(data data USES base hdf5 PRIVATE ZLIB::ZLIB PkgConfig::Zip)
lifc_library(device device USES trace data)

lifc_library(schema schema USES program PRIVATE protobuf::libprotobuf-lite ZLIB::ZLIB)
set(schema_sources ${CMAKE_CURRENT_BINARY_DIR}/program.pb.cc ${CMAKE_CURRENT_BINARY_DIR}/program.pb.h)
# Protobuf before 3.15 needs the flag for `optional`.
add_custom_command(OUTPUT ${schema_sources} DEPENDS schema/program.proto VERBATIM
                   WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/schema
                   COMMAND protobuf::protoc --experimental_allow_proto3_optional
                           --cpp_out ${CMAKE_CURRENT_BINARY_DIR} program.proto)
target_sources(lifc_schema PRIVATE ${schema_sources})
target_include_directories(lifc_schema SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
