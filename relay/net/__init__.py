"""The one way out: every plugin request leaves through here."""
