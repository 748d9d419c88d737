graphdepth_require(doctest 2.4.9 v2.5.3 doctest/doctest)

set(GRAPHDEPTH_TEST_ROOT "${PROJECT_SOURCE_DIR}" CACHE STRING "Where the tests find the repository when they run")

# Most tests take far longer to optimise than to run. The kernels that they call are compiled elsewhere, with -O2.
if(NOT CMAKE_BUILD_TYPE AND NOT GRAPHDEPTH_SANITIZE)
  add_compile_options($<$<AND:$<COMPILE_LANGUAGE:CXX>,$<NOT:$<BOOL:$<TARGET_PROPERTY:GRAPHDEPTH_HOT>>>>:-Og>)
endif()

# What every file of test cases is compiled with.
add_library(test_support INTERFACE)
target_include_directories(test_support INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(test_support INTERFACE graphdepth_compiled doctest::doctest)
target_compile_definitions(test_support INTERFACE
  DOCTEST_CONFIG_SUPER_FAST_ASSERTS
  GRAPHDEPTH_PROGRAM="${PROJECT_BINARY_DIR}/graphdepth"
  GRAPHDEPTH_SOURCE_DIR="${GRAPHDEPTH_TEST_ROOT}")

if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  # doctest's macros use __COUNTER__, and Debian's version includes <ciso646>, which warns.
  target_compile_options(test_support INTERFACE -Wno-c2y-extensions "-Wno-#warnings")
endif()

add_library(test_main OBJECT support/main.cpp)
target_link_libraries(test_main PUBLIC test_support)

# graphdepth_add_tests(<name> SOURCES <file>... [LIBRARIES <target>...] [LABELS <label>...])
# Builds the doctest program <name>_tests and registers it with CTest as <name>. Sanitizers skip the suite "slow".
function(graphdepth_add_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;LABELS")
  add_executable(${name}_tests ${arg_SOURCES})
  target_link_libraries(${name}_tests PRIVATE test_main ${arg_LIBRARIES})
  add_test(NAME ${name} COMMAND ${name}_tests $<$<BOOL:$<1:${GRAPHDEPTH_SANITIZE}>>:--test-suite-exclude=slow>
           COMMAND_EXPAND_LISTS)
  set_tests_properties(${name} PROPERTIES LABELS "${arg_LABELS}")
endfunction()

# The cases for any back end. A program that links them defines devices_under_test().
file(GLOB backend_sources CONFIGURE_DEPENDS backend/*.cpp)
list(FILTER backend_sources EXCLUDE REGEX "/cpu_devices\\.cpp$")
add_library(backend_cases OBJECT ${backend_sources})
set_target_properties(backend_cases PROPERTIES GRAPHDEPTH_HOT ON)
target_link_libraries(backend_cases PUBLIC test_support)
graphdepth_add_tests(backend SOURCES backend/cpu_devices.cpp LIBRARIES backend_cases)

# Every other folder of .cpp files is one program.
file(GLOB folders CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */*.cpp)
list(TRANSFORM folders REPLACE "/.*" "")
list(REMOVE_DUPLICATES folders)
list(REMOVE_ITEM folders backend c_api codecs cuda host parallel support)
foreach(folder IN LISTS folders)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  graphdepth_add_tests(${folder} SOURCES ${sources})
endforeach()
# Each of these plays a host's file with its own copy of stb.
set_source_files_properties(io/host_stb_after.cpp io/host_stb_before.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_dependencies(cli_tests graphdepth_program aerial_scenes host_buffer video_filter)
# Each of these examples fails unless it learns.
add_test(NAME custom_layer COMMAND custom_layer)
add_test(NAME node_classification COMMAND node_classification)

if(GRAPHDEPTH_CODECS)
  graphdepth_add_tests(codecs SOURCES codecs/codecs.cpp LIBRARIES graphdepth::codecs)
endif()
if(GRAPHDEPTH_C_API)
  graphdepth_add_tests(c_api SOURCES c_api/c_api.cpp LIBRARIES graphdepth::c)
endif()
if(GRAPHDEPTH_MPI)
  add_subdirectory(parallel)
endif()
if(GRAPHDEPTH_CUDA)
  add_subdirectory(cuda)
endif()
