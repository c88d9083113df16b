"""Test data that a model writes: questions, scenarios and simulated conversations."""
