"""Where the hours went, from history files, for a person."""
