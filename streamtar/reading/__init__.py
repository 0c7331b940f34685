"""From bytes, frames and dicts to typed columns."""
