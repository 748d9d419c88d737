graphdepth_require(CLI11 2.1.2 v2.7.2 CLIUtils/CLI11)
graphdepth_require(tomlplusplus 3.3.0 v3.4.0 marzer/tomlplusplus)
graphdepth_require(yaml-cpp 0.7.0 yaml-cpp-0.9.0 jbeder/yaml-cpp)

# All of the program but main(), which graphdepth-mpi has another of.
file(GLOB command_sources CONFIGURE_DEPENDS apps/cli/*.cpp)
list(FILTER command_sources EXCLUDE REGEX "/main\\.cpp$")
add_library(graphdepth_commands STATIC ${command_sources})
target_link_libraries(graphdepth_commands PUBLIC graphdepth_compiled PRIVATE CLI11::CLI11 tomlplusplus::tomlplusplus yaml-cpp)
if(GRAPHDEPTH_CUDA)
  target_link_libraries(graphdepth_commands PUBLIC graphdepth::cuda)
  target_compile_definitions(graphdepth_commands PRIVATE GRAPHDEPTH_WITH_CUDA)
endif()

add_executable(graphdepth_program apps/cli/main.cpp)
set_target_properties(graphdepth_program PROPERTIES OUTPUT_NAME graphdepth)
target_link_libraries(graphdepth_program PRIVATE graphdepth_commands)

if(GRAPHDEPTH_MPI)
  add_executable(graphdepth_mpi_program apps/cli/mpi/main.cpp)
  set_target_properties(graphdepth_mpi_program PROPERTIES OUTPUT_NAME graphdepth-mpi)
  target_link_libraries(graphdepth_mpi_program PRIVATE graphdepth_commands graphdepth::mpi)
  if(TARGET graphdepth::nccl)
    target_link_libraries(graphdepth_mpi_program PRIVATE graphdepth::nccl)
    target_compile_definitions(graphdepth_mpi_program PRIVATE GRAPHDEPTH_WITH_NCCL)
  endif()
endif()

add_executable(aerial_scenes examples/aerial/main.cpp)
target_link_libraries(aerial_scenes PRIVATE graphdepth_compiled)

# Only `minimal` uses the headers alone, as a host may; the others would each compile the kernels again.
file(GLOB example_sources CONFIGURE_DEPENDS examples/*.cpp)
foreach(source IN LISTS example_sources)
  cmake_path(GET source STEM name)
  add_executable(${name} "${source}")
  target_link_libraries(${name} PRIVATE $<IF:$<STREQUAL:${name},minimal>,graphdepth::graphdepth,graphdepth_compiled>)
endforeach()
