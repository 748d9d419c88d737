# Each dependency is the installed copy if there is one, else a pinned download.
include(FetchContent)

# Makes the targets of the CMake package `name` available. `oldest` is Debian 12's version.
macro(graphdepth_require name oldest tag repository)
  FetchContent_Declare(${name} URL "https://github.com/${repository}/archive/refs/tags/${tag}.tar.gz"
                       SYSTEM FIND_PACKAGE_ARGS ${oldest})
  FetchContent_MakeAvailable(${name})
endmacro()

find_package(Threads REQUIRED)

if(NOT TARGET nlohmann_json::nlohmann_json)
  graphdepth_require(nlohmann_json 3.11.2 v3.12.0 nlohmann/json)
endif()

# stb has no CMake package and no releases.
find_path(GRAPHDEPTH_STB_PARENT stb/stb_image.h DOC "The folder that holds stb/stb_image.h")
if(NOT GRAPHDEPTH_STB_PARENT)
  set(GRAPHDEPTH_STB_PARENT "${PROJECT_BINARY_DIR}/fetched")
  FetchContent_Declare(graphdepth_stb SOURCE_DIR "${GRAPHDEPTH_STB_PARENT}/stb"
                       URL https://github.com/nothings/stb/archive/9f755b604db3492df2cbeb39bf84b81e3e3932e3.tar.gz)
  FetchContent_MakeAvailable(graphdepth_stb)
endif()

add_library(graphdepth::dependencies INTERFACE IMPORTED)
target_include_directories(graphdepth::dependencies INTERFACE "${GRAPHDEPTH_STB_PARENT}")
target_link_libraries(graphdepth::dependencies INTERFACE Threads::Threads nlohmann_json::nlohmann_json)
