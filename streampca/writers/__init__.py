"""Files out: scores in each format, and never half of a file."""
