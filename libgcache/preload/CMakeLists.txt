# Always optimised, as its dlsym and dlopen have to end in a jump.
add_library(gcache_preloaded SHARED cache_access.cpp dispatch.cpp dlsym_hooks.cpp file_hooks.cpp
            guest_loader.cpp
            launcher_hook.cpp linked_hooks.cpp loader.cpp trampoline.cpp)
target_link_libraries(gcache_preloaded PRIVATE gcache_headers ${CMAKE_DL_LIBS})
target_compile_options(gcache_preloaded PRIVATE -O2 -foptimize-sibling-calls -fno-exceptions -fno-rtti
                       -fno-lto -U_GLIBCXX_ASSERTIONS)
file(RELATIVE_PATH bin_from_helpers ${GCACHE_BUILD_HELPERS} ${GCACHE_BUILD_BIN})
target_compile_definitions(gcache_preloaded PRIVATE GCACHE_BIN_FROM_HELPERS="${bin_from_helpers}")
# Binding a function at its first call takes more stack than a signal handler may have.
target_link_options(gcache_preloaded PRIVATE LINKER:--no-undefined LINKER:-z,now
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/hooks.map)
set_property(TARGET gcache_preloaded PROPERTY LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/hooks.map)
gcache_helper(gcache_preloaded gcache-preload)

# All that the guest library needs is inside it and hidden, so nothing clashes with the host's own.
gcache_layer(USES session EXCEPT "^[^/]*$")
add_library(gcache_guest MODULE $<TARGET_OBJECTS:gcache_preload>)
target_link_libraries(gcache_guest PRIVATE gcache_preload)
set_property(TARGET gcache_guest PROPERTY GCACHE_SELF_CONTAINED ON)
target_link_options(gcache_guest PRIVATE -static-libstdc++ -static-libgcc LINKER:-z,nodelete
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/guest/guest.map)
gcache_helper(gcache_guest gcache-guest)
add_dependencies(gcache_preloaded gcache_guest gcache_nvrtc_worker gcache_jit_worker)
