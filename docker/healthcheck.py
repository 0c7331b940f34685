"""Succeeds if the container's service is healthy. The image has no curl."""

import os
import sys
from http.client import HTTPConnection

DEFAULT_PORT = 8000

port = os.environ.get("STREAMTAR_PORT", "")
is_set = port and not port.startswith("tcp://")  # Kubernetes sets such a URL, which the service takes for unset too
connection = HTTPConnection("127.0.0.1", int(port) if is_set else DEFAULT_PORT, timeout=5)
connection.request("GET", "/healthz")
sys.exit(connection.getresponse().status != 200)
