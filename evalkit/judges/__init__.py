"""What gives a rubric's verdict: an LLM, a provider batch or the embedded models."""
