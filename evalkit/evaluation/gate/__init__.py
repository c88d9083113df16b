"""Deciding whether a run is good enough to ship."""
