"""The `jobs` collector and its helpers."""
