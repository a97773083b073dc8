"""The `relay` command. It translates input, makes one call, and formats output."""
