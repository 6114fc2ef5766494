# Only the command launches nvcc.
add_library(gcache_nvcc OBJECT command.cpp compilation.cpp facts.cpp inputs.cpp outputs.cpp
            request.cpp run.cpp stages.cpp ../../observe/programs.cpp)
target_link_libraries(gcache_nvcc PUBLIC gcache_core)
