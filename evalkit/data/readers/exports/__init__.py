"""Files that other tools write, whose records are not yet rows. `recognition` has the table of them."""
