"""The `dags` collector and its helpers."""
