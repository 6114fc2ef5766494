set(GCACHE_FUZZ_RUNS 50000 CACHE STRING "Inputs that the fuzz test tries")

add_executable(fuzz_readers readers.cpp)
target_link_libraries(fuzz_readers PRIVATE gcache_jkt gcache_observe gcache_ptx)
target_compile_options(fuzz_readers PRIVATE -fsanitize=fuzzer)
target_link_options(fuzz_readers PRIVATE -fsanitize=fuzzer)
add_executable(fuzz_seeds seeds.cpp)
target_link_libraries(fuzz_seeds PRIVATE gcache_jkt gcache_observe gcache_ptx)

add_test(NAME seeds COMMAND fuzz_seeds ${PROJECT_SOURCE_DIR}/tests/data/v1.jkt corpus)
add_test(NAME fuzz COMMAND fuzz_readers -seed=1 -runs=${GCACHE_FUZZ_RUNS} -max_len=8192 -timeout=10
                           -malloc_limit_mb=300 -reload=0 corpus)
set_tests_properties(seeds PROPERTIES FIXTURES_SETUP corpus)
set_tests_properties(fuzz PROPERTIES FIXTURES_REQUIRED corpus)
