"""What outlives a process, in a SQL database."""
