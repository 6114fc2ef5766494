find_package(Threads REQUIRED)
find_path(GCACHE_ZSTD_INCLUDE zstd.h REQUIRED)
find_path(GCACHE_CRYPTO_INCLUDE openssl/sha.h REQUIRED)
find_path(GCACHE_CURL_INCLUDE curl/curl.h REQUIRED)
find_library(GCACHE_ZSTD zstd REQUIRED)
find_library(GCACHE_CRYPTO crypto REQUIRED)

# Only headers are needed of the toolkit: NVRTC and the driver are loaded at run time.
find_program(GCACHE_NVCC nvcc)
if(GCACHE_NVCC)
  file(REAL_PATH ${GCACHE_NVCC} nvcc)
  cmake_path(GET nvcc PARENT_PATH nvcc_folder)
  cmake_path(GET nvcc_folder PARENT_PATH nvcc_toolkit)
endif()
find_path(GCACHE_CUDA_INCLUDE nvrtc.h
          HINTS ${CUDAToolkit_ROOT} ENV CUDA_HOME ENV CUDA_PATH ${nvcc_toolkit} ENV CONDA_PREFIX
                /usr/local/cuda
          PATH_SUFFIXES include targets/x86_64-linux/include targets/sbsa-linux/include)
if(NOT GCACHE_CUDA_INCLUDE)
  message(FATAL_ERROR "Found no nvrtc.h. Install CUDA 12 or 13 and set CUDA_HOME, or run scripts/setup.")
endif()
cmake_path(GET GCACHE_CUDA_INCLUDE PARENT_PATH toolkit)
set(GCACHE_TOOLKIT ${toolkit} PARENT_SCOPE)

add_library(gcache_sanitize INTERFACE)
if(GCACHE_SANITIZE)
  target_compile_options(gcache_sanitize INTERFACE -fsanitize=${GCACHE_SANITIZE}
                         -fno-sanitize-recover=all -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
  target_link_options(gcache_sanitize INTERFACE -fsanitize=${GCACHE_SANITIZE})
endif()

add_library(gcache_headers INTERFACE)
target_include_directories(gcache_headers INTERFACE ${CMAKE_CURRENT_SOURCE_DIR} include)
target_include_directories(gcache_headers SYSTEM INTERFACE ${GCACHE_CUDA_INCLUDE}
                           ${GCACHE_ZSTD_INCLUDE} ${GCACHE_CRYPTO_INCLUDE} ${GCACHE_CURL_INCLUDE})

add_library(gcache_core OBJECT
  api/archives.cpp api/cache.cpp api/compile.cpp api/export.cpp
  api/files.cpp api/inspect.cpp api/kernel.cpp api/prune.cpp
  api/retarget.cpp api/settings.cpp api/state.cpp api/variants.cpp
  base/atomic_file.cpp base/file.cpp base/child.cpp base/lease.cpp base/parallel.cpp
  base/process.cpp base/sha256.cpp base/stream.cpp base/table.cpp base/temporary_folder.cpp
  base/text.cpp base/units.cpp base/zstd.cpp
  cache/batch.cpp cache/digest_memo.cpp cache/engine.cpp cache/entry.cpp cache/entry_file.cpp
  cache/explain.cpp cache/history.cpp cache/input.cpp cache/inspector.cpp cache/ledger.cpp
  cache/request.cpp cache/roots.cpp cache/store.cpp cache/trust.cpp cache/twins.cpp
  compilers/compiler_files.cpp compilers/moded.cpp compilers/naming.cpp compilers/nvrtc.cpp
  compilers/nvrtc_hints.cpp compilers/nvrtc_job.cpp compilers/ptxas.cpp compilers/ptxas_options.cpp
  compilers/replay/replay.cpp compilers/replay/safe_options.cpp compilers/replay/surroundings.cpp
  compilers/toolkit.cpp
  device/arena_allocator.cpp device/block_pool.cpp device/cuda_allocator.cpp device/driver.cpp
  device/gpu.cpp device/host_allocator.cpp device/launch.cpp device/memory_manager.cpp
  device/memory_report.cpp device/native_arch.cpp
  jkt/archive.cpp jkt/format.cpp jkt/transfer.cpp jkt/writer.cpp
  observe/derive.cpp observe/mentions.cpp observe/observation.cpp observe/tree.cpp
  preload/journal.cpp preload/session.cpp
  ptx/choice.cpp ptx/flow.cpp ptx/modes.cpp ptx/names.cpp ptx/rewrite.cpp ptx/tokens.cpp ptx/unit.cpp
  ptx/value_graph.cpp
  remote/address.cpp remote/agent_client.cpp remote/agent_protocol.cpp remote/http.cpp
  remote/remote_file.cpp remote/remote_tier.cpp)
target_link_libraries(gcache_core PUBLIC gcache_headers gcache_sanitize Threads::Threads
                      ${CMAKE_DL_LIBS})
set_property(SOURCE api/settings.cpp PROPERTY COMPILE_DEFINITIONS
             GCACHE_VERSION="${PROJECT_VERSION}")
set_property(SOURCE base/process.cpp PROPERTY COMPILE_DEFINITIONS
             GCACHE_HELPERS_FROM_BIN="${GCACHE_HELPERS_FROM_BIN}")
set_property(SOURCE compilers/toolkit.cpp PROPERTY COMPILE_DEFINITIONS
             GCACHE_BUILD_TOOLKIT="${toolkit}")
# It defines a macro for OpenSSL that has to come before any include of that.
set_property(SOURCE base/sha256.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
if(GCACHE_FUZZ)
  target_compile_options(gcache_core PRIVATE -fsanitize=fuzzer-no-link)
  return()
endif()

# Loading a shared library takes about as long as a hit, so all but libc is linked into the command.
find_library(GCACHE_ZSTD_STATIC NAMES libzstd.a zstd REQUIRED)
find_library(GCACHE_CRYPTO_STATIC NAMES libcrypto.a crypto REQUIRED)

# The hooks and the workers live beside a compiler, where a sanitizer's own hooks would be in the way.
add_library(gcache_observe SHARED observe/file_hooks.cpp observe/log.cpp observe/process_hooks.cpp)
target_link_libraries(gcache_observe PRIVATE gcache_headers ${CMAKE_DL_LIBS})
target_compile_options(gcache_observe PRIVATE -fno-exceptions -fno-rtti -U_FORTIFY_SOURCE)
target_link_options(gcache_observe PRIVATE LINKER:-z,now LINKER:--no-undefined)

set_target_properties(gcache_observe PROPERTIES OUTPUT_NAME gcache-observe
                      LIBRARY_OUTPUT_DIRECTORY ${GCACHE_BUILD_HELPERS})

# The hooks are linked rather than preloaded, as LD_PRELOAD cannot name a path with a space in it.
add_library(gcache_worker OBJECT compilers/worker.cpp base/file.cpp base/text.cpp base/units.cpp)
target_link_libraries(gcache_worker PUBLIC gcache_headers gcache_observe ${CMAKE_DL_LIBS})
target_link_options(gcache_worker INTERFACE -static-libstdc++ -static-libgcc
                    LINKER:--export-dynamic-symbol=dlopen LINKER:--disable-new-dtags)
add_executable(gcache_nvrtc_worker compilers/nvrtc_worker.cpp)
add_executable(gcache_jit_worker compilers/jit_worker.cpp compilers/jit_calls.cpp)
foreach(kind nvrtc jit)
  target_link_libraries(gcache_${kind}_worker PRIVATE gcache_worker)
  set_target_properties(gcache_${kind}_worker PROPERTIES OUTPUT_NAME ${kind}-worker
                        RUNTIME_OUTPUT_DIRECTORY ${GCACHE_BUILD_HELPERS}
                        INSTALL_RPATH $ORIGIN BUILD_WITH_INSTALL_RPATH ON)
endforeach()

add_subdirectory(keys)
add_subdirectory(remote)
if(GCACHE_BUILD_COMMAND)
  add_subdirectory(bench)
  add_subdirectory(compilers/nvcc)
  add_subdirectory(preload)
endif()

add_library(gcache SHARED)
add_library(gcache::gcache ALIAS gcache)
target_link_libraries(gcache PRIVATE gcache_core ${GCACHE_ZSTD} ${GCACHE_CRYPTO})
target_include_directories(gcache INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(gcache INTERFACE cxx_std_17)
# Structs in the API grow from release to release, so each has a binary interface of its own.
set_target_properties(gcache PROPERTIES VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
                      LIBRARY_OUTPUT_DIRECTORY ${GCACHE_BUILD_LIB})
add_dependencies(gcache gcache_nvrtc_worker gcache_keys gcache_remote_agent)

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/gcache)
write_basic_package_version_file(gcacheConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(TARGETS gcache EXPORT gcache)
install(TARGETS gcache_observe gcache_nvrtc_worker gcache_jit_worker DESTINATION ${GCACHE_HELPERS_DIR})
install(DIRECTORY include/gcache TYPE INCLUDE)
install(EXPORT gcache NAMESPACE gcache:: FILE gcacheConfig.cmake DESTINATION ${package_dir})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/gcacheConfigVersion.cmake DESTINATION ${package_dir})
