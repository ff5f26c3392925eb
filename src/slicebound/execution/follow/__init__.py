"""Following a run: what it reports, what that adds up to, and how it is shown."""
