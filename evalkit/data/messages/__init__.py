"""The one message shape, and the dialects that are read into it."""
