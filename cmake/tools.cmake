# Programs that the scripts build when they need them.
function(graphdepth_add_tool name source)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_include_directories(${name} PRIVATE "${PROJECT_SOURCE_DIR}")
  target_link_libraries(${name} PRIVATE graphdepth_compiled)
endfunction()

graphdepth_add_tool(interop oracle/interop.cpp)
graphdepth_add_tool(bench_worker bench/worker.cpp)
graphdepth_add_tool(bench_operations bench/operations.cpp)
graphdepth_add_tool(bench_graph_layers bench/graph_layers.cpp)
graphdepth_add_tool(bench_fusion bench/fusion.cpp)
graphdepth_add_tool(bench_profile bench/profile.cpp)
target_link_libraries(bench_profile PRIVATE CLI11::CLI11)

if(GRAPHDEPTH_CODECS)
  graphdepth_add_tool(fuzz_parsers fuzz/parsers.cpp)
  set_target_properties(fuzz_parsers PROPERTIES GRAPHDEPTH_HOT ON)
  target_link_libraries(fuzz_parsers PRIVATE graphdepth_commands graphdepth::codecs)
  target_link_options(fuzz_parsers PRIVATE -fsanitize=fuzzer)
endif()
# scripts/check-hosts.sh compiles these itself; a target lets the linters read them.
graphdepth_add_tool(host_frames "tests/host/frames.cpp;tests/host/uses_predictor.cpp")
