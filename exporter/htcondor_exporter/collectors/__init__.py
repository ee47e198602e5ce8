"""Records to metrics and findings, with no I/O. One file a subject."""
