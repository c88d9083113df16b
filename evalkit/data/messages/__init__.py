"""The standard message shape, and the dialects that are read into it."""
