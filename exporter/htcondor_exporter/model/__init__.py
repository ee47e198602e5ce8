"""What collectors are made of: the base class, metric declarations, counters, findings and caps."""
