"""The embedded judge: scores from small models on the CPU, with no key and no server."""
