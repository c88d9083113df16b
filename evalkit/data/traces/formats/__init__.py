"""Exports and attribute conventions, read into one span shape."""
