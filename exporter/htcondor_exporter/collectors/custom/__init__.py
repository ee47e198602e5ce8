"""The `custom` collector and its helpers."""
