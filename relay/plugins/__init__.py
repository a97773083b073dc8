"""What runs a call: HTTP, and the services that are built in."""
