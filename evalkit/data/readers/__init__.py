"""Files to frames: one module for each format."""
