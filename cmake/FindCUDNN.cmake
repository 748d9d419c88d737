# Finds cuDNN 9 and cuBLASLt in a system, conda, toolkit or pip-wheel layout. Both are loaded at run time, so this gives
# CUDNN_INCLUDE_DIR, CUDNN_LIBRARY, CUBLASLT_INCLUDE_DIR and CUBLASLT_LIBRARY, and no target.
# CUDNN_ROOT and CUBLAS_ROOT are searched first. Call find_package(CUDAToolkit) before this.

set(_cudnn_prefixes "${CUDAToolkit_TARGET_DIR}" "${CUDAToolkit_LIBRARY_ROOT}" /usr /usr/local)
if(DEFINED ENV{CONDA_PREFIX})
  list(INSERT _cudnn_prefixes 2 "$ENV{CONDA_PREFIX}" "$ENV{CONDA_PREFIX}/targets/${CMAKE_SYSTEM_PROCESSOR}-linux")
endif()
find_program(CUDNN_PYTHON NAMES python3 python DOC "The Python whose NVIDIA wheels are searched last")
if(CUDNN_PYTHON)
  execute_process(COMMAND "${CUDNN_PYTHON}" -c "import nvidia; print(*nvidia.__path__, sep=';', end='')"
                  OUTPUT_VARIABLE _cudnn_wheels ERROR_QUIET)
  foreach(_folder IN LISTS _cudnn_wheels)
    list(APPEND _cudnn_prefixes "${_folder}/cudnn" "${_folder}/cu${CUDAToolkit_VERSION_MAJOR}" "${_folder}/cublas")
  endforeach()
endif()

# Takes the header and the library from one prefix, since pieces of two installations do not work together.
function(_cudnn_find_pair name header library)
  foreach(prefix IN LISTS ARGN _cudnn_prefixes)
    unset(headers)
    unset(file)
    find_path(headers ${header} PATHS "${prefix}" PATH_SUFFIXES include include/${CMAKE_LIBRARY_ARCHITECTURE}
              NO_DEFAULT_PATH NO_CACHE)
    find_file(file ${library} PATHS "${prefix}" PATH_SUFFIXES lib64 lib lib/${CMAKE_LIBRARY_ARCHITECTURE}
              NO_DEFAULT_PATH NO_CACHE)
    if(prefix AND headers AND file)
      set(${name}_INCLUDE_DIR "${headers}" CACHE PATH "The folder that holds ${header}")
      set(${name}_LIBRARY "${file}" CACHE FILEPATH "The path of ${library}")
      return()
    endif()
  endforeach()
endfunction()

_cudnn_find_pair(CUDNN cudnn.h libcudnn.so.9 ${CUDNN_ROOT} $ENV{CUDNN_ROOT})
_cudnn_find_pair(CUBLASLT cublasLt.h libcublasLt.so.${CUDAToolkit_VERSION_MAJOR} ${CUBLAS_ROOT} $ENV{CUBLAS_ROOT})

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(CUDNN
  REQUIRED_VARS CUDNN_LIBRARY CUDNN_INCLUDE_DIR CUBLASLT_LIBRARY CUBLASLT_INCLUDE_DIR
  REASON_FAILURE_MESSAGE "Install cuDNN 9 and cuBLAS (pip install nvidia-cudnn-cu13), or set CUDNN_ROOT and CUBLAS_ROOT.")
