"""Which plugins a user has, and with which settings and secrets."""
