"""A stream's state, the view that questions are asked of, and the building of each answer."""
