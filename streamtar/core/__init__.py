"""The vocabulary that every layer shares: columns, conditions, goals, settings, queries and reports."""
