gcache_layer(USES device EXCEPT "^recorder/")

find_path(GCACHE_CUPTI_INCLUDE cupti_range_profiler.h NO_DEFAULT_PATH
          HINTS ${toolkit} PATH_SUFFIXES include extras/CUPTI/include ../../extras/CUPTI/include)
if(NOT GCACHE_BUILD_COMMAND OR NOT GCACHE_CUPTI_INCLUDE)
  return()
endif()
# All that the recorder needs is inside it and hidden, so nothing clashes with the program's own.
add_library(gcache_recorder MODULE recorder/recorder.cpp recorder/snapshot.cpp)
target_link_libraries(gcache_recorder PRIVATE gcache_capture)
target_include_directories(gcache_recorder SYSTEM PRIVATE ${GCACHE_CUPTI_INCLUDE})
set_property(TARGET gcache_recorder PROPERTY GCACHE_SELF_CONTAINED ON)
target_link_options(gcache_recorder PRIVATE -static-libstdc++ -static-libgcc LINKER:-z,nodelete
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/recorder/recorder.map)
gcache_helper(gcache_recorder gcache-recorder)
