"""A summary made ready for questions: figures for any conditions, ranges, and what a search seeks."""
