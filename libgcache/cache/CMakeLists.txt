gcache_layer(USES base keys)
