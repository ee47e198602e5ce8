"""HTCondor's Python bindings, kept in worker processes: a blocked call holds the GIL."""
