"""The commands for routines."""
