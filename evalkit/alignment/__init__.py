"""Making a judge agree with people's labels, and choosing among judges by them."""
