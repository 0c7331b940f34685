"""streamtar beside its peers and its parsers, in one run. docs/speed.md has the figures."""
