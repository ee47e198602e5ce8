"""HTTP: serves what the runtime has published, and never waits for HTCondor."""
