gcache_layer(USES cache EXCEPT ^agent_main)

add_executable(gcache_remote_agent agent_main.cpp)
target_link_libraries(gcache_remote_agent PRIVATE gcache_remote)
gcache_helper(gcache_remote_agent remote-agent)
