graphdepth_require(CLI11 2.1.2 v2.7.2 CLIUtils/CLI11)
graphdepth_require(tomlplusplus 3.3.0 v3.4.0 marzer/tomlplusplus)
graphdepth_require(yaml-cpp 0.7.0 yaml-cpp-0.9.0 jbeder/yaml-cpp)

# All of the program but main(), which graphdepth-mpi has another of.
file(GLOB command_sources CONFIGURE_DEPENDS apps/cli/*.cpp)
list(FILTER command_sources EXCLUDE REGEX "/main\\.cpp$")
add_library(graphdepth_commands STATIC ${command_sources})
target_link_libraries(graphdepth_commands PUBLIC graphdepth_compiled PRIVATE CLI11::CLI11)
# Neither parser may be a shared library, which would bring the system's C++ runtime with it.
target_include_directories(graphdepth_commands SYSTEM PRIVATE
                           $<TARGET_PROPERTY:tomlplusplus::tomlplusplus,INTERFACE_INCLUDE_DIRECTORIES>)
if(yaml-cpp_DIR AND NOT yaml-cpp_SOURCE_DIR)
  find_library(GRAPHDEPTH_YAML_ARCHIVE libyaml-cpp.a HINTS "${yaml-cpp_DIR}/../..")
endif()
target_include_directories(graphdepth_commands SYSTEM PRIVATE $<TARGET_PROPERTY:yaml-cpp,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(graphdepth_commands PRIVATE $<IF:$<BOOL:${GRAPHDEPTH_YAML_ARCHIVE}>,${GRAPHDEPTH_YAML_ARCHIVE},yaml-cpp>)

include(GNUInstallDirs)
file(RELATIVE_PATH data_from_program "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_DATADIR}/graphdepth")
target_compile_definitions(graphdepth_commands PRIVATE GRAPHDEPTH_VERSION="${PROJECT_VERSION}"
                                                       GRAPHDEPTH_DATA_FROM_PROGRAM="${data_from_program}")
file(GLOB bundled weights/*.safetensors)
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/bundled")
foreach(path IN LISTS bundled ITEMS "${PROJECT_SOURCE_DIR}/recipes")
  cmake_path(GET path FILENAME name)
  file(CREATE_LINK "${path}" "${PROJECT_BINARY_DIR}/bundled/${name}" SYMBOLIC)
endforeach()
if(GRAPHDEPTH_CODECS)
  find_library(GRAPHDEPTH_DEFLATE_LIBRARY NAMES libdeflate.a deflate REQUIRED)
  target_link_libraries(graphdepth_commands PRIVATE graphdepth::codecs "${GRAPHDEPTH_DEFLATE_LIBRARY}")
  target_compile_definitions(graphdepth_commands PRIVATE GRAPHDEPTH_WITH_CODECS)
endif()
if(GRAPHDEPTH_CUDA)
  target_link_libraries(graphdepth_commands PUBLIC graphdepth::cuda)
  target_compile_definitions(graphdepth_commands PRIVATE GRAPHDEPTH_WITH_CUDA)
endif()

add_executable(graphdepth_program apps/cli/main.cpp)
set_target_properties(graphdepth_program PROPERTIES OUTPUT_NAME graphdepth)
target_link_libraries(graphdepth_program PRIVATE graphdepth_commands graphdepth_static_runtime)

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
# scripts/check-footprint.sh builds it with one plain line.
set_target_properties(minimal PROPERTIES EXCLUDE_FROM_ALL ON)

if(GRAPHDEPTH_C_API)
  enable_language(C)
  add_executable(from_c examples/from_c.c)
  target_compile_options(from_c PRIVATE -Wall -Wextra -Wpedantic $<$<BOOL:${GRAPHDEPTH_WERROR}>:-Werror>)
  target_link_libraries(from_c PRIVATE graphdepth::c)
  # The C++ compiler's sanitizer runtime is the one that the library needs.
  set_target_properties(from_c PROPERTIES LINKER_LANGUAGE CXX)
endif()
