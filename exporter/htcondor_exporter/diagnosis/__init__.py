"""What to tell a person: the verdict, advice, and the status that the page and `check` show."""
