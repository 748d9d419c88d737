# graphdepth::c, the shared library behind graphdepth/c_api.h.
add_library(graphdepth_c SHARED src/c_api.cpp)
add_library(graphdepth::c ALIAS graphdepth_c)
set_target_properties(graphdepth_c PROPERTIES OUTPUT_NAME graphdepth EXPORT_NAME c SOVERSION 0)
target_include_directories(graphdepth_c INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
target_compile_definitions(graphdepth_c PRIVATE GRAPHDEPTH_VERSION="${PROJECT_VERSION}")
target_compile_options(graphdepth_c PRIVATE -fvisibility-inlines-hidden -ffunction-sections -fdata-sections)
# The programs have compiled the kernels already.
target_link_libraries(graphdepth_c PRIVATE $<IF:$<TARGET_EXISTS:graphdepth_compiled>,graphdepth_compiled,graphdepth>
                                           graphdepth_static_runtime)
# The thread pool outlives any dlclose.
target_link_options(graphdepth_c PRIVATE "LINKER:--version-script,${PROJECT_SOURCE_DIR}/src/c_api.map" LINKER:-z,nodelete)
if(GRAPHDEPTH_CODECS)
  target_link_libraries(graphdepth_c PRIVATE graphdepth::codecs)
  target_compile_definitions(graphdepth_c PRIVATE GRAPHDEPTH_WITH_CODECS)
endif()
