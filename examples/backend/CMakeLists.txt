cmake_minimum_required(VERSION 4.4)
project(backend LANGUAGES CXX)

if(NOT TARGET whyvec::whyvec)
  find_package(whyvec REQUIRED)
endif()

add_executable(backend backend.cc)
target_link_libraries(backend PRIVATE whyvec::whyvec)
