find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(gcache_cli
  command_line.cpp compile.cpp compile_plan.cpp depfile.cpp enable.cpp extract.cpp
  file_options.cpp flush.cpp
  gbench.cpp json.cpp json_reader.cpp launcher.cpp list.cpp load.cpp main.cpp merge.cpp
  mode_options.cpp mode_plan.cpp nvcc_front.cpp prune.cpp retarget.cpp save.cpp status.cpp terminal.cpp verify.cpp why.cpp
  run.cpp run/child.cpp run/environment.cpp run/witness.cpp
  gbench/csv.cpp gbench/html.cpp gbench/json.cpp gbench/launch_options.cpp gbench/measuring.cpp
  gbench/outputs.cpp gbench/read_report.cpp gbench/text.cpp gbench/tune.cpp gbench/tune_text.cpp gbench/wording.cpp)
target_include_directories(gcache_cli PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(gcache_cli PRIVATE gcache_core gcache_bench gcache_nvcc CLI11::CLI11
                      nlohmann_json::nlohmann_json ${GCACHE_ZSTD_STATIC} ${GCACHE_CRYPTO_STATIC})
if(NOT GCACHE_SANITIZE)
  target_link_options(gcache_cli PRIVATE -static-libstdc++ -static-libgcc)
endif()
set_target_properties(gcache_cli PROPERTIES OUTPUT_NAME gcache
                      RUNTIME_OUTPUT_DIRECTORY ${GCACHE_BUILD_BIN})
add_dependencies(gcache_cli gcache_nvrtc_worker gcache_preload gcache_keys gcache_remote_agent)
install(TARGETS gcache_cli)
install(FILES completions/gcache.bash RENAME gcache
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES completions/_gcache DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
