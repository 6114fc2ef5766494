gcache_layer(USES capture frameworks compilers remote)
set_property(SOURCE settings.cpp PROPERTY COMPILE_DEFINITIONS GCACHE_VERSION="${PROJECT_VERSION}")
