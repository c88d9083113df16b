"""Spans to turns and conversations."""
