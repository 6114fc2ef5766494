gcache_layer(USES session EXCEPT ^library)
