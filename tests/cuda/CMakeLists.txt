# The kernels as nvcc built them: every architecture is there, and none spills a register.
set(ptxas_report "${CMAKE_CURRENT_BINARY_DIR}/ptxas_report.txt")
target_compile_options(graphdepth_cuda_kernels PRIVATE -Xptxas=--verbose)
set_target_properties(graphdepth_cuda_kernels PROPERTIES
  CUDA_COMPILER_LAUNCHER "${CMAKE_CURRENT_SOURCE_DIR}/ptxas-report.sh;keep;${ptxas_report}")
add_test(NAME cuda_kernels COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/ptxas-report.sh" check "${ptxas_report}"
                                   ${CMAKE_CUDA_ARCHITECTURES})
set_tests_properties(cuda_kernels PROPERTIES LABELS cuda)

# The cases that a real GPU and the hosted back end share, beside the table in tests/backend.
add_library(cuda_cases OBJECT device.cpp models.cpp)
target_link_libraries(cuda_cases PUBLIC test_support graphdepth_cuda_api)

# The back end's own host code, with its kernels on fibers and mocks for the calls that need a device.
add_library(hosted_cuda OBJECT
  hosted/cublas.cpp hosted/cudnn.cpp hosted/fiber.cpp hosted/grid.cpp hosted/kernels.cpp hosted/runtime.cpp)
set_target_properties(hosted_cuda PROPERTIES GRAPHDEPTH_HOT ON)
target_include_directories(hosted_cuda PUBLIC ..)
target_link_libraries(hosted_cuda PUBLIC graphdepth_compiled graphdepth_cuda_api
                                  INTERFACE $<TARGET_OBJECTS:graphdepth_cuda_device>)
add_dependencies(hosted_cuda graphdepth_cuda_device)
# Kernels read packs as words, and their pragmas are nvcc's.
set_source_files_properties(hosted/kernels.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                            COMPILE_OPTIONS "-fno-strict-aliasing;-Wno-unknown-pragmas")

add_executable(cuda_hosted_tests hosted/cases.cpp)
target_link_libraries(cuda_hosted_tests PRIVATE test_main backend_cases cuda_cases hosted_cuda)
add_executable(cuda_gpu_tests full_size.cpp gpu.cpp)
target_link_libraries(cuda_gpu_tests PRIVATE test_main backend_cases cuda_cases graphdepth::cuda)

function(add_cuda_test name program)
  add_test(NAME ${name} COMMAND ${program} ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS cuda)
endfunction()

# The suite "large" is sized for the CPU's cache blocks, which mean nothing to the mocks.
add_cuda_test(cuda_hosted cuda_hosted_tests --test-suite-exclude=large,slow,plans)
# cuDNN leaks from libraries that it then unloads, which no suppression can name.
set_tests_properties(cuda_hosted PROPERTIES ENVIRONMENT ASAN_OPTIONS=detect_leaks=0)
if(NOT GRAPHDEPTH_SANITIZE)
  add_cuda_test(cuda_hosted_models cuda_hosted_tests --test-suite=slow)
  add_cuda_test(cuda_plans cuda_hosted_tests --test-suite=plans)
endif()
add_cuda_test(cuda_absent cuda_gpu_tests --no-skip --test-suite=absent)
set_tests_properties(cuda_absent PROPERTIES ENVIRONMENT CUDA_VISIBLE_DEVICES=-1)
add_cuda_test(cuda_gpu cuda_gpu_tests --abort-after=1)
set_tests_properties(cuda_gpu PROPERTIES SKIP_REGULAR_EXPRESSION "cannot use CUDA: no GPU")

# For scripts/gpu-check.sh.
graphdepth_add_tool(gpu_worker "${PROJECT_SOURCE_DIR}/bench/gpu_worker.cpp")
target_link_libraries(gpu_worker PRIVATE graphdepth::cuda)
