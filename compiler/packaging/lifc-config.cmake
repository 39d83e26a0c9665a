include("${CMAKE_CURRENT_LIST_DIR}/lifc-targets.cmake")
