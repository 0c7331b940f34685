"""Candidate rules. Fields are binned once, and every later step works on histograms of those bins."""
