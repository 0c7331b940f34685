"""Whether a set of events is more than luck: among shuffled rows, and in time order."""
