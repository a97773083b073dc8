"""What outlives a process: the queries of each thing that is stored."""
