"""Accounts, their sessions, and what each user has allowed."""
