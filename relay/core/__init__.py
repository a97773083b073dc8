"""Values and decisions. Nothing here uses the network, a database or the clock."""
