"""The faults of a manifest that its schema cannot express, and advice."""
