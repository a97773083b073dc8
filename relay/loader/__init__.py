"""Finds manifest files, reads them, and reports their faults."""
