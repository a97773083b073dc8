"""Routines: an assistant's work on a schedule or a webhook."""
