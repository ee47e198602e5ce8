"""Turns flags and the YAML file into plain values."""
