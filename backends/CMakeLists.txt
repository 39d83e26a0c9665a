# lifc_embed(TARGET FUNCTION FOLDER FILE...) defines `std::vector<lifc::EmittedFile> FUNCTION()`,
# which returns the files. They stay ordinary source that is linted and tested, and lifc needs no
# data folder at run time. A file outside FOLDER is named by its last part.
function(lifc_embed target function folder)
  set(entries "")
  foreach(name IN LISTS ARGN)
    cmake_path(SET path NORMALIZE ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/${name})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
    file(READ ${path} text HEX)
    string(REGEX REPLACE ".." "\\\\x\\0" text "${text}")
    string(REGEX REPLACE "^\\.\\./.*/" "" name ${name})
    string(APPEND entries "      {\"${name}\", \"${text}\"s, false},\n")
  endforeach()
  string(REGEX REPLACE "::[a-z_]+$" "" space ${function})
  string(REGEX REPLACE ".*::" "" short ${function})
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${target}_${short}.cpp)
  file(WRITE ${output}.new "#include \"backends/target/target.h\"\nnamespace ${space} {\n"
       "using namespace std::string_literals;\n"
       "std::vector<EmittedFile> ${short}() {\n  return {\n${entries}  };\n}\n}\n")
  file(COPY_FILE ${output}.new ${output} ONLY_IF_DIFFERENT)
  target_sources(${target} PRIVATE ${output})
endfunction()

lifc_library(target target USES trace data)
set(shared_scripts coding.py array_files.py tables.py)
list(TRANSFORM shared_scripts PREPEND ../../target/scripts/)
add_subdirectory(c)
add_subdirectory(loihi2)
add_subdirectory(spinnaker2)
