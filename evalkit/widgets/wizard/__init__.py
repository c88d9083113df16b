"""One page for each step. A page shows and edits the draft, and holds no answer itself."""
