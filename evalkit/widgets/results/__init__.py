"""The pages that list runs and show their results."""
