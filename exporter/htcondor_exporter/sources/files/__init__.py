"""Following the files that HTCondor writes."""
