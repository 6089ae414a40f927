cmake_minimum_required(VERSION 3.16)
project(acquire C)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(physbuf REQUIRED IMPORTED_TARGET physbuf)

add_executable(acquire acquire.c)
target_link_libraries(acquire PkgConfig::physbuf Threads::Threads)
