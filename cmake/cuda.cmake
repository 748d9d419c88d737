# Defines graphdepth::cuda, which gives cuda_device() to a program that any C++ compiler builds.

find_package(CUDAToolkit 12.6 REQUIRED)

# Machine code for Turing, Ampere and Ada, Orin, Hopper, and consumer Blackwell. The driver compiles the rest from PTX.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80 90)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
    list(APPEND CMAKE_CUDA_ARCHITECTURES 87-real)
  endif()
  if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
    list(APPEND CMAKE_CUDA_ARCHITECTURES 120-real)
  endif()
endif()

# nvcc refuses GCC 16 as its host compiler.
if(NOT CMAKE_CUDA_HOST_COMPILER AND NOT DEFINED ENV{CUDAHOSTCXX} AND NOT DEFINED ENV{NVCC_CCBIN})
  set(host_compilers g++-13 g++-12)
  if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 13)
    list(PREPEND host_compilers g++-15 g++-14)
  endif()
  find_program(CMAKE_CUDA_HOST_COMPILER NAMES ${host_compilers})
  if(NOT CMAKE_CUDA_HOST_COMPILER)
    list(JOIN host_compilers ", " host_compilers)
    message(FATAL_ERROR "nvcc needs an older GCC: install one of ${host_compilers}, or set CUDAHOSTCXX")
  endif()
endif()
enable_language(CUDA)
# The host compiler's folders and libraries would put its older libstdc++ on the link line.
list(FILTER CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES EXCLUDE REGEX "/gcc/")
list(FILTER CMAKE_CUDA_IMPLICIT_LINK_LIBRARIES EXCLUDE REGEX "/gcc/")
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

# nvcc stops at C++20, so it sees only the kernels and their launchers.
add_library(graphdepth_cuda_device OBJECT src/cuda_device.cpp)
target_link_libraries(graphdepth_cuda_device PRIVATE graphdepth_cuda_api)
add_library(graphdepth_cuda_kernels OBJECT src/cuda_kernels.cu)
target_include_directories(graphdepth_cuda_kernels PRIVATE include)
set_target_properties(graphdepth_cuda_kernels PROPERTIES CUDA_STANDARD 20 CUDA_STANDARD_REQUIRED ON)
target_compile_options(graphdepth_cuda_kernels PRIVATE $<$<CONFIG:>:-O2>)
if(GRAPHDEPTH_WERROR)
  target_compile_options(graphdepth_cuda_kernels PRIVATE --Werror=all-warnings)
endif()
set_target_properties(graphdepth_cuda_device graphdepth_cuda_kernels PROPERTIES POSITION_INDEPENDENT_CODE ON)

# The objects come as plain files, so that a host's project need not enable the CUDA language.
add_library(graphdepth_cuda STATIC $<TARGET_OBJECTS:graphdepth_cuda_device> $<TARGET_OBJECTS:graphdepth_cuda_kernels>)
add_library(graphdepth::cuda ALIAS graphdepth_cuda)
set_target_properties(graphdepth_cuda PROPERTIES LINKER_LANGUAGE CXX EXPORT_NAME cuda)
target_link_libraries(graphdepth_cuda PUBLIC graphdepth::graphdepth PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
