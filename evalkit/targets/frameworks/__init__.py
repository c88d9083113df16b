"""Agents of other frameworks as targets. A framework is imported only when one of its objects is given."""
