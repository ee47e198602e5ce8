"""Bytes to records, in pure functions."""
