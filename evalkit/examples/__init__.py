"""Small working systems to try evalkit on."""
