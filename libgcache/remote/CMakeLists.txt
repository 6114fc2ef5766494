add_executable(gcache_remote_agent agent.cpp shelf.cpp)
target_link_libraries(gcache_remote_agent PRIVATE gcache_core ${GCACHE_ZSTD} ${GCACHE_CRYPTO})
set_target_properties(gcache_remote_agent PROPERTIES OUTPUT_NAME remote-agent
                      RUNTIME_OUTPUT_DIRECTORY ${GCACHE_BUILD_HELPERS})
install(TARGETS gcache_remote_agent DESTINATION ${GCACHE_HELPERS_DIR})
