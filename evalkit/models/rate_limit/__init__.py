"""Sending requests as fast as an endpoint allows."""
