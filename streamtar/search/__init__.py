"""From evidence to conjunctions of conditions."""
