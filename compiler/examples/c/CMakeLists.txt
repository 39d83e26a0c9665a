# A project of its own, built against an installed lifc:
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.16)
project(classify LANGUAGES C)

find_package(lifc 0.1 REQUIRED)
add_executable(classify classify.c)
target_link_libraries(classify PRIVATE lifc::lifc)
