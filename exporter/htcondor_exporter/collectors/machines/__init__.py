"""The `machines` collector and its helpers."""
