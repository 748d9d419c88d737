# How the examples, tests and benchmarks are compiled. A host project never sees any of this.
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_UNITY_BUILD ${GRAPHDEPTH_UNITY})
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# Plain -O2 with no -march, as a user would compile: the kernels choose their instruction set at run time.
if(NOT CMAKE_BUILD_TYPE)
  # Instrumented code is slow to optimise, so only targets with the property GRAPHDEPTH_HOT are.
  set(level 2)
  if(GRAPHDEPTH_SANITIZE)
    set(level $<BOOL:$<TARGET_PROPERTY:GRAPHDEPTH_HOT>>)
  endif()
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-O${level}>)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wpedantic;-Wshadow>")
if(GRAPHDEPTH_WERROR)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Werror>)
endif()
if(GRAPHDEPTH_SANITIZE)
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:CXX>:-fsanitize=${GRAPHDEPTH_SANITIZE};-fno-sanitize-recover=all;-fno-omit-frame-pointer;-g1>")
  add_link_options($<$<LINK_LANGUAGE:CXX>:-fsanitize=${GRAPHDEPTH_SANITIZE}>)
endif()

# The kernels and parsers, compiled once for all programs.
add_library(graphdepth_compiled STATIC cmake/implementation.cpp)
set_target_properties(graphdepth_compiled PROPERTIES GRAPHDEPTH_HOT ON POSITION_INDEPENDENT_CODE ON
                                                     CXX_VISIBILITY_PRESET hidden)
# The C API's library keeps only what it calls.
target_compile_options(graphdepth_compiled PRIVATE -ffunction-sections -fdata-sections)
target_compile_definitions(graphdepth_compiled PUBLIC GRAPHDEPTH_SEPARATE_COMPILATION)
target_link_libraries(graphdepth_compiled PUBLIC graphdepth::graphdepth)
