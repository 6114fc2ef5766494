# Higher layers take only its header, and load the code when they first need a key.
add_library(gcache_keys INTERFACE)
add_library(gcache_ed25519 MODULE ed25519.cpp)
target_link_libraries(gcache_ed25519 PRIVATE gcache_headers ${GCACHE_CRYPTO_STATIC} Threads::Threads
                      ${CMAKE_DL_LIBS})
target_link_options(gcache_ed25519 PRIVATE -static-libstdc++ -static-libgcc LINKER:-z,nodelete
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/keys.map)
gcache_helper(gcache_ed25519 gcache-keys)
