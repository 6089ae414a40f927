cmake_minimum_required(VERSION 3.16)
project(acquire C CXX)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(physbuf_pc REQUIRED IMPORTED_TARGET physbuf)

add_executable(acquire acquire.c)
target_link_libraries(acquire PkgConfig::physbuf_pc Threads::Threads)

find_package(physbuf 2 CONFIG QUIET)
if(physbuf_FOUND)
  message(FATAL_ERROR "version ${physbuf_VERSION} was accepted as version 2")
endif()
find_package(physbuf 1.1 CONFIG REQUIRED)

add_executable(pmr_vector pmr_vector.cpp)
target_compile_features(pmr_vector PRIVATE cxx_std_17)
target_link_libraries(pmr_vector physbuf::physbuf)
