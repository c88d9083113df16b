"""Frames and evaluators to score columns: the plan, the cells that need no judge, and asking for the rest."""
