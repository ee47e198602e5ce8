"""Turns records into metrics and findings, with no I/O. Each file or package is one collector."""
