"""Which candidates make the list, in what order, and in which words."""
