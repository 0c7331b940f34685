"""The outer layer: the HTTP service, its store, the dashboard, the client and the command line."""
