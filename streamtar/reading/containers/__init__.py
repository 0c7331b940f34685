"""What events come wrapped in: compression, zip archives and workbooks.

Each layer turns one stream of bytes into another, so that the formats inside know nothing of them.
"""

from streamtar.reading.containers.layers import unwrap_body, unwrap_stream
from streamtar.reading.containers.streams import PeekableStream

__all__ = ["PeekableStream", "unwrap_body", "unwrap_stream"]
