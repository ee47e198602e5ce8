"""The canary: the only source that writes to the pool."""
