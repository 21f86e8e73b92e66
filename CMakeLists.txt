# For FetchContent and add_subdirectory. It only defines targets: Meson builds and installs the rest.
cmake_minimum_required(VERSION 3.18...3.25)

file(STRINGS include/rondo/version.hpp version REGEX "^#define RONDO_VERSION_")
string(REGEX MATCHALL "[0-9]+" version "${version}")
list(JOIN version . version)
project(rondo VERSION ${version} LANGUAGES CXX)

include(packaging/rondo-targets.cmake)
rondo_add_targets("${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/packaging/boost_mpi/probe.cpp" ${RONDO_COMPONENTS})
if(RONDO_COMPONENTS AND rondo_TROUBLE)
  message(FATAL_ERROR "${rondo_TROUBLE}")
endif()
