# Always optimised, as its dlsym has to end in a jump.
add_library(gcache_preload SHARED dispatch.cpp dlsym_hooks.cpp linked_hooks.cpp loader.cpp
            launcher_hook.cpp)
target_link_libraries(gcache_preload PRIVATE gcache_headers ${CMAKE_DL_LIBS})
target_compile_options(gcache_preload PRIVATE -O2 -foptimize-sibling-calls -fno-exceptions -fno-rtti
                       -fno-lto -U_GLIBCXX_ASSERTIONS)
file(RELATIVE_PATH bin_from_helpers ${GCACHE_BUILD_HELPERS} ${GCACHE_BUILD_BIN})
target_compile_definitions(gcache_preload PRIVATE GCACHE_BIN_FROM_HELPERS="${bin_from_helpers}")
target_link_options(gcache_preload PRIVATE LINKER:--no-undefined
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/hooks.map)

# All that it needs is inside it and hidden, so that nothing can clash with the host's own.
add_library(gcache_guest MODULE driver_calls.cpp driver_options.cpp driver_ptx.cpp guest.cpp
            jit_programs.cpp nvrtc_programs.cpp ../compilers/jit.cpp ../compilers/jit_calls.cpp)
target_link_libraries(gcache_guest PRIVATE gcache_core ${GCACHE_ZSTD_STATIC} ${GCACHE_CRYPTO_STATIC})
target_link_options(gcache_guest PRIVATE -static-libstdc++ -static-libgcc LINKER:-z,nodelete
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/guest.map)

foreach(part preload guest)
  set_target_properties(gcache_${part} PROPERTIES OUTPUT_NAME gcache-${part}
                        LIBRARY_OUTPUT_DIRECTORY ${GCACHE_BUILD_HELPERS})
endforeach()
add_dependencies(gcache_preload gcache_guest gcache_nvrtc_worker gcache_jit_worker)
install(TARGETS gcache_preload gcache_guest DESTINATION ${GCACHE_HELPERS_DIR})
