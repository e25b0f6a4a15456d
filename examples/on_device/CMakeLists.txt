# It calls CUDA itself, so it needs the toolkit's runtime, though not nvcc.
cmake_minimum_required(VERSION 3.25)
project(hopvec_on_device C)
find_package(hopvec 0.1 REQUIRED)
find_package(CUDAToolkit REQUIRED)

add_executable(on_device on_device.c)
target_link_libraries(on_device PRIVATE hopvec::hopvec_c CUDA::cudart)
