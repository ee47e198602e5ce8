"""The `logs` collector and its helpers."""
