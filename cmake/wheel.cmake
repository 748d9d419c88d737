# What `pip install .` puts beside python/graphdepth.
set_property(TARGET graphdepth_c PROPERTY SOVERSION)
install(TARGETS graphdepth_c DESTINATION graphdepth)
install(FILES weights/depth.safetensors weights/README.md DESTINATION graphdepth/weights)
