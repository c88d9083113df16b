"""Calling language models: their settings, the providers' APIs, pacing, retries and budgets."""
