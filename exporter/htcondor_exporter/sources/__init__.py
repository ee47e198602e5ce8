"""The outside world to records. A source knows no metric."""
