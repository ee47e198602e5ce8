"""Asks the queue and the pool for what a match reads, and has a worker say why each idle job waits."""
