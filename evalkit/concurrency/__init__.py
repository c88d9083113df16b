"""The event loop that all calls share, and the runner of users' code."""
