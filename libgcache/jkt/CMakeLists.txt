gcache_layer(USES cache)
