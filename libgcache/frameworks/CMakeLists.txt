gcache_layer(USES jkt device)
target_compile_definitions(gcache_frameworks PRIVATE GCACHE_PROCESSOR="${CMAKE_SYSTEM_PROCESSOR}")
