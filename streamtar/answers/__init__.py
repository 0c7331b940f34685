"""The answer to a question, and its forms: text, HTML, rows, SQL and row masks."""
