"""The backends through which one assistant asks another."""
