"""A differential fuzzer: gcache has to do what the plain compiler does, after any edit."""
