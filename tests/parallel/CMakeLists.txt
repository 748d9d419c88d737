# Open MPI would refuse a container's root user and a machine with one core, and tests need no network.
set(environment OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
                OMPI_MCA_btl=^tcp,openib OMPI_MCA_mpi_yield_when_idle=1)

add_executable(parallel_tests mpi.cpp)
target_link_libraries(parallel_tests PRIVATE test_main graphdepth::mpi)
add_test(NAME parallel COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2 $<TARGET_FILE:parallel_tests>)
set_tests_properties(parallel PROPERTIES ENVIRONMENT "${environment}" PROCESSORS 2 TIMEOUT 600)

# The double takes the libraries' place, so it needs their headers alone.
if(TARGET graphdepth::nccl)
  target_sources(parallel_tests PRIVATE nccl.cpp)
  target_include_directories(parallel_tests SYSTEM PRIVATE "${NCCL_INCLUDE_DIR}" ${CUDAToolkit_INCLUDE_DIRS})
  set_tests_properties(parallel PROPERTIES LABELS cuda)
endif()

add_test(NAME parallel_program COMMAND cli_tests --no-skip --test-suite=mpi)
set_tests_properties(parallel_program PROPERTIES ENVIRONMENT "${environment};MPIEXEC=${MPIEXEC_EXECUTABLE}"
                                                 PROCESSORS 2 TIMEOUT 600)
add_dependencies(cli_tests graphdepth_mpi_program)
