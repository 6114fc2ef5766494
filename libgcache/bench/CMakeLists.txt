# The kernels' text goes into the program. This is done when configuring, so that a linter finds it.
file(GLOB kernel_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/gbench/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${kernel_files})
foreach(path IN LISTS kernel_files)
  cmake_path(GET path FILENAME name)
  file(READ ${path} text)
  string(APPEND embedded "SourceFile{\"${name}\", R\"kernel(${text})kernel\"},\n")
endforeach()
file(CONFIGURE OUTPUT gbench_sources.inc CONTENT "@embedded@" @ONLY)

gcache_layer(USES api)
target_include_directories(gcache_bench PUBLIC ${PROJECT_SOURCE_DIR}/kernels
                           PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

if(GCACHE_CUPTI_INCLUDE)
  target_include_directories(gcache_bench SYSTEM PRIVATE ${GCACHE_CUPTI_INCLUDE})
  set_property(SOURCE counters.cpp PROPERTY COMPILE_DEFINITIONS GCACHE_HAS_CUPTI)
  add_dependencies(gcache_bench gcache_recorder)
else()
  message(WARNING "Found no CUPTI of CUDA 12.6 or later, so gbench will neither read counters "
                  "nor tune programs.")
endif()
