"""The models of an installation: which there are, opening them, and adding more."""
