cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

find_package(gcache 0.1 REQUIRED)
find_package(Threads REQUIRED)
add_executable(consumer consumer.cpp)
target_link_libraries(consumer PRIVATE gcache::gcache Threads::Threads)
