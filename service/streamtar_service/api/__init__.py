"""The HTTP interface. `routing` wraps each handler in the access rules, metrics and error replies."""
