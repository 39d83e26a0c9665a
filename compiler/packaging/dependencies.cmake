# Finds the compilers and the outside libraries, or stops with the command that installs them.

# lifc_debian_packages(VARIABLE GROUP...) gives the packages of those groups in packages.txt.
function(lifc_debian_packages variable)
  list(JOIN ARGN "|" groups)
  file(STRINGS ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/debian/packages.txt lines REGEX "^(${groups}): ")
  string(REGEX REPLACE "[a-z_]+: " "" lines "${lines}")
  string(REPLACE " " ";" packages "${lines}")
  set(${variable} ${packages} PARENT_SCOPE)
endfunction()

# lifc_require(VARIABLE...) stops unless all are true, naming each false one without its suffix.
function(lifc_require)
  set(missing "")
  foreach(variable IN LISTS ARGN)
    if(NOT ${variable})
      string(REGEX REPLACE "^CMAKE_|_FOUND$|_EXECUTABLE$|_FOLDER$" "" name ${variable})
      list(APPEND missing ${name})
    endif()
  endforeach()
  if(NOT missing)
    return()
  endif()
  lifc_debian_packages(packages build)
  if(LIFC_TESTS)
    lifc_debian_packages(packages build unit_tests)
  endif()
  list(JOIN missing ", " missing)
  list(JOIN packages " " packages)
  # CMake wraps no line that is indented.
  message(FATAL_ERROR "lifc cannot be built without: ${missing}\n"
          "On Debian or Ubuntu, install what it needs with:\n  sudo apt install ${packages}\n"
          "Libraries outside the system's folders are found through CMAKE_PREFIX_PATH.")
endfunction()

include(CheckLanguage)
foreach(language C CXX)
  if(NOT CMAKE_${language}_COMPILER)
    # An earlier failure would be remembered.
    unset(CMAKE_${language}_COMPILER CACHE)
    check_language(${language})
  endif()
endforeach()
lifc_require(CMAKE_C_COMPILER CMAKE_CXX_COMPILER)
enable_language(C CXX)

# A conda on PATH has its own fmt, HDF5 and protoc, which do not match the system's libraries.
set(CMAKE_FIND_USE_SYSTEM_ENVIRONMENT_PATH OFF)

if(LIFC_SELF_CONTAINED)
  set(Boost_USE_STATIC_LIBS ON)
  set(Boost_NO_BOOST_CMAKE ON)
  set(Protobuf_USE_STATIC_LIBS ON)
  add_link_options(-static-libstdc++ -static-libgcc LINKER:--as-needed)
endif()

find_package(Boost QUIET COMPONENTS program_options)
find_package(Eigen3 QUIET NO_MODULE)
find_package(fmt QUIET)
find_package(HDF5 QUIET COMPONENTS C)
find_package(nlohmann_json QUIET)
find_package(PkgConfig QUIET)
find_package(Protobuf QUIET)
find_package(Threads REQUIRED)
# Its CMake package differs between versions, and conda-forge has none.
find_path(utf8cpp_FOLDER utf8/checked.h PATH_SUFFIXES utf8cpp)
find_package(ZLIB QUIET)
if(PkgConfig_FOUND)
  pkg_check_modules(Gmp QUIET IMPORTED_TARGET gmpxx)
  pkg_check_modules(Highway QUIET IMPORTED_TARGET libhwy)
  pkg_check_modules(Lzf QUIET IMPORTED_TARGET liblzf)
  pkg_check_modules(Zip QUIET IMPORTED_TARGET libzip)
endif()
lifc_require(Boost_FOUND Eigen3_FOUND fmt_FOUND HDF5_FOUND nlohmann_json_FOUND PkgConfig_FOUND
             Protobuf_FOUND Protobuf_PROTOC_EXECUTABLE utf8cpp_FOLDER ZLIB_FOUND Gmp_FOUND
             Highway_FOUND Lzf_FOUND Zip_FOUND)
# Only its headers are used.
set_target_properties(PkgConfig::Highway PROPERTIES INTERFACE_LINK_LIBRARIES "")
if(LIFC_SELF_CONTAINED)
  set(fmt fmt::fmt-header-only)
else()
  set(fmt fmt::fmt)
endif()
