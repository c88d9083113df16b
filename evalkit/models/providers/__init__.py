"""The APIs that a model can be called through."""
