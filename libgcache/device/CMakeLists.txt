gcache_layer(USES base)
