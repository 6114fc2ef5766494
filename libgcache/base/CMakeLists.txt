find_package(nlohmann_json REQUIRED)
gcache_layer()
target_link_libraries(gcache_base PUBLIC nlohmann_json::nlohmann_json)
# Loading a shared library takes about as long as a hit, and one could clash with a host program's
# own. So a target with the property GCACHE_SELF_CONTAINED gets the static ones.
set(is_static $<BOOL:$<TARGET_PROPERTY:GCACHE_SELF_CONTAINED>>)
target_link_libraries(gcache_base INTERFACE $<IF:${is_static},${GCACHE_ZSTD_STATIC},${GCACHE_ZSTD}>
                      $<IF:${is_static},${GCACHE_CRYPTO_STATIC},${GCACHE_CRYPTO}>
                      Threads::Threads ${CMAKE_DL_LIBS})
set_property(SOURCE process.cpp PROPERTY COMPILE_DEFINITIONS
             GCACHE_HELPERS_FROM_BIN="${GCACHE_HELPERS_FROM_BIN}"
             GCACHE_HELPERS_FROM_LIB="${GCACHE_HELPERS_FROM_LIB}")
# It defines a macro for OpenSSL that has to come before any include of that.
set_property(SOURCE sha256.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
