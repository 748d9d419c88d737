# The library's side of the Python checks and benchmarks.
function(graphdepth_add_tool name source)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_include_directories(${name} PRIVATE "${PROJECT_SOURCE_DIR}")
  target_link_libraries(${name} PRIVATE graphdepth_compiled)
endfunction()

graphdepth_add_tool(interop oracle/interop.cpp)
graphdepth_add_tool(bench_worker bench/worker.cpp)
graphdepth_add_tool(bench_operations bench/operations.cpp)
graphdepth_add_tool(bench_graph_layers bench/graph_layers.cpp)
graphdepth_add_tool(bench_profile bench/profile.cpp)
target_link_libraries(bench_profile PRIVATE CLI11::CLI11)
