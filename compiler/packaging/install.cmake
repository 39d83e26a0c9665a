# What `cmake --install`, the wheel and the .deb hold. Every path in them is relative, so an
# installation can be moved.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# Outside libraries are found where they were linked. Rewriting that path on installation would
# leave an empty entry in the built files, which stands for the working directory.
set_target_properties(lifc lifc_shared lifc-python-worker PROPERTIES
                      BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/packaging)
file(MAKE_DIRECTORY ${generated})
add_custom_command(TARGET lifc POST_BUILD WORKING_DIRECTORY ${generated} VERBATIM
                   COMMAND lifc completion bash > lifc
                   COMMAND lifc completion zsh > _lifc
                   COMMAND lifc completion fish > lifc.fish)

if(SKBUILD)
  set(share ${SKBUILD_DATA_DIR}/share)
else()
  set(share ${CMAKE_INSTALL_DATADIR})
endif()
install(FILES ${generated}/lifc DESTINATION ${share}/bash-completion/completions)
install(FILES ${generated}/lifc.fish DESTINATION ${share}/fish/vendor_completions.d)
install(FILES ${generated}/_lifc DESTINATION ${share}/zsh/site-functions COMPONENT not_debian)

if(SKBUILD)
  install(TARGETS lifc lifc_shared lifc-python-worker RUNTIME DESTINATION lifc
          LIBRARY DESTINATION lifc NAMELINK_SKIP)
  install(PROGRAMS packaging/launcher.py DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME lifc)
  return()
endif()

install(TARGETS lifc)
# Not CMAKE_INSTALL_LIBEXECDIR, since lifc looks for the worker under this name.
install(TARGETS lifc-python-worker DESTINATION libexec/lifc)
set_target_properties(lifc_shared PROPERTIES EXPORT_NAME lifc)
install(TARGETS lifc_shared EXPORT lifc INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY capi/include/ TYPE INCLUDE)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/lifc)
install(EXPORT lifc NAMESPACE lifc:: FILE lifc-targets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(${generated}/lifc-config-version.cmake
                                 COMPATIBILITY SameMajorVersion)
install(FILES packaging/lifc-config.cmake ${generated}/lifc-config-version.cmake
        DESTINATION ${package_folder})

file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(packaging/lifc.pc.in ${generated}/lifc.pc @ONLY)
install(FILES ${generated}/lifc.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# In the repository's layout, so that the manual's links hold.
install(FILES ${PROJECT_SOURCE_DIR}/README.md TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/models/examples DESTINATION ${CMAKE_INSTALL_DOCDIR}/models
        PATTERN __pycache__ EXCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/models/theory/README.md DESTINATION ${CMAKE_INSTALL_DOCDIR}/models/theory)
install(DIRECTORY capi/include DESTINATION ${CMAKE_INSTALL_DOCDIR}/compiler/capi)
install(DIRECTORY examples DESTINATION ${CMAKE_INSTALL_DOCDIR}/compiler
        PATTERN __pycache__ EXCLUDE PATTERN build EXCLUDE)

include(packaging/debian/package.cmake)
