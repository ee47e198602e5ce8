"""Saved files as a source: finding them, telling what they are, and reading them in the order of time."""
