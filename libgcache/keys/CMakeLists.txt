add_library(gcache_keys MODULE ed25519.cpp)
target_link_libraries(gcache_keys PRIVATE gcache_headers ${GCACHE_CRYPTO_STATIC} Threads::Threads
                      ${CMAKE_DL_LIBS})
target_link_options(gcache_keys PRIVATE -static-libstdc++ -static-libgcc LINKER:-z,nodelete
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/keys.map)
set_target_properties(gcache_keys PROPERTIES OUTPUT_NAME gcache-keys
                      LIBRARY_OUTPUT_DIRECTORY ${GCACHE_BUILD_HELPERS})
install(TARGETS gcache_keys DESTINATION ${GCACHE_HELPERS_DIR})
