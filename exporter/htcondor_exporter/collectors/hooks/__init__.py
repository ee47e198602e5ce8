"""The `hooks` collector and its findings."""
