"""Whether a candidate rule, and each of its conditions, is more than luck."""
