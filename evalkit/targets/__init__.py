"""What is evaluated: models, agents and functions that answer rows."""
