"""Routines and their runs."""
