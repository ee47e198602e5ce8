"""The `shadows` collector and its helpers."""
