"""Call formats: the ways in which a model can write a call."""
