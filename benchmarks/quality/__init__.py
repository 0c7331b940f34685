"""How good and how true the answers are. Run each module with `python -m`; docs/quality.md has the figures."""
