cmake_minimum_required(VERSION 3.24)
project(separable CUDA)

add_library(square STATIC square.cu)
target_include_directories(square PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
add_executable(sum sum.cu)
target_link_libraries(sum PRIVATE square)
set_target_properties(square sum PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
