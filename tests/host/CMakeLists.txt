# A user's project, which scripts/check-embedding.sh builds outside the checkout.
cmake_minimum_required(VERSION 4.4)
project(host CXX)

if(GRAPHDEPTH_URL)
  include(FetchContent)
  FetchContent_Declare(graphdepth GIT_REPOSITORY "${GRAPHDEPTH_URL}" GIT_TAG "${GRAPHDEPTH_TAG}")
  FetchContent_MakeAvailable(graphdepth)
else()
  find_package(graphdepth 0.1 REQUIRED)
endif()

add_executable(host main.cpp)
target_link_libraries(host PRIVATE graphdepth::graphdepth)
file(COPY_FILE "${graphdepth_WEIGHTS_DIR}/indoor.safetensors" "${PROJECT_BINARY_DIR}/indoor.safetensors")

get_directory_property(options COMPILE_OPTIONS)
if(options OR CMAKE_CXX_FLAGS OR CMAKE_CXX_STANDARD OR CMAKE_BUILD_TYPE OR TARGET graphdepth_program OR TARGET test_main)
  message(FATAL_ERROR "graphdepth changed its host's flags, or brought its own programs")
endif()
target_compile_options(host PRIVATE -O1)
