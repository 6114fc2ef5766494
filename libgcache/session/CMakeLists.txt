gcache_layer(USES frameworks compilers remote)
set_property(SOURCE settings.cpp PROPERTY COMPILE_DEFINITIONS GCACHE_VERSION="${PROJECT_VERSION}")
