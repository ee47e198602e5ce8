"""The `daemons` collector and its helpers."""
