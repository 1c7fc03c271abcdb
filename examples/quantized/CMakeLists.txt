# A matvec on four-bit weights, built for two chips. Nothing here knows of egvec:
#
#   cmake -S . -B build -DCMAKE_CUDA_COMPILER_LAUNCHER="egvec;cc"
#   cmake --build build
#   egvec summary build
cmake_minimum_required(VERSION 3.25)
set(CMAKE_CUDA_ARCHITECTURES 80 90 CACHE STRING "The chips")
project(quantized LANGUAGES CXX CUDA)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

add_executable(matvec main.cpp kernels.cu)
target_compile_features(matvec PRIVATE cxx_std_17 cuda_std_17)
