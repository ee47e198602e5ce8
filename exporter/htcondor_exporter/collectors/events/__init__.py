"""The `events` collector and its helpers."""
