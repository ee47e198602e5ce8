"""Commands, flags and the YAML file. Settings go down from here as plain values."""
