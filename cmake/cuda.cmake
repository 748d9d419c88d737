# Defines graphdepth::cuda, which gives cuda_device() to a program that any C++ compiler builds.

# Machine code for Turing, Ampere and Ada, Hopper, and consumer Blackwell. The driver compiles the rest from the PTX.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90 120-real)
endif()
enable_language(CUDA)
find_package(CUDAToolkit 13 REQUIRED)
list(APPEND CMAKE_MODULE_PATH "${CMAKE_CURRENT_LIST_DIR}")
find_package(CUDNN REQUIRED)
cmake_path(GET CUDNN_LIBRARY PARENT_PATH cudnn_folder)
cmake_path(GET CUBLASLT_LIBRARY PARENT_PATH cublas_folder)

# What includes backend/cuda/api.hpp needs. The toolkit's runtime headers go before a wheel's, which may be newer.
add_library(graphdepth_cuda_api INTERFACE)
target_include_directories(graphdepth_cuda_api SYSTEM INTERFACE
  "${CUDNN_INCLUDE_DIR}" ${CUDAToolkit_INCLUDE_DIRS} "${CUBLASLT_INCLUDE_DIR}")
target_compile_definitions(graphdepth_cuda_api INTERFACE
  GRAPHDEPTH_CUDNN_FOLDER="${cudnn_folder}" GRAPHDEPTH_CUBLAS_FOLDER="${cublas_folder}")
target_link_libraries(graphdepth_cuda_api INTERFACE graphdepth::graphdepth CUDA::cudart_static ${CMAKE_DL_LIBS})

# nvcc fails on some ordinary C++20, so it sees only the kernels and their launchers.
add_library(graphdepth_cuda_device OBJECT src/cuda_device.cpp)
target_link_libraries(graphdepth_cuda_device PRIVATE graphdepth_cuda_api)
add_library(graphdepth_cuda_kernels OBJECT src/cuda_kernels.cu)
target_include_directories(graphdepth_cuda_kernels PRIVATE include)
# The standard is spelled out because CMake 3.25 cannot select C++20 for CUDA.
target_compile_options(graphdepth_cuda_kernels PRIVATE -std=c++20 $<$<CONFIG:>:-O2>)
if(GRAPHDEPTH_WERROR)
  target_compile_options(graphdepth_cuda_kernels PRIVATE --Werror=all-warnings)
endif()
set_target_properties(graphdepth_cuda_device graphdepth_cuda_kernels PROPERTIES POSITION_INDEPENDENT_CODE ON)

# The objects come as plain files, so that a host's project need not enable the CUDA language.
add_library(graphdepth_cuda STATIC $<TARGET_OBJECTS:graphdepth_cuda_device> $<TARGET_OBJECTS:graphdepth_cuda_kernels>)
add_library(graphdepth::cuda ALIAS graphdepth_cuda)
set_target_properties(graphdepth_cuda PROPERTIES LINKER_LANGUAGE CXX)
target_link_libraries(graphdepth_cuda PUBLIC graphdepth::graphdepth PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
