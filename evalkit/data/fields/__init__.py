"""Which column holds which field, and the fields of each row."""
