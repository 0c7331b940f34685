"""A stream's all-time summary as bytes, for another stream to merge."""

from streamtar.engine.view import View
from streamtar.storage import codec


def export(view: View) -> bytes:
    """The summary of every event in a view, without windows, drifts or watches."""
    return codec.encode(view.without_history())
