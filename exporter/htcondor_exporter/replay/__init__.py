"""Feeds saved files through the same collectors as the daemon, in the order of time."""
