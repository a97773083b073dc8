"""An installation at work: its configured and added plugins, and its running turns."""
