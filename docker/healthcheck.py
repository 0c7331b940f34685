"""Succeeds if the container's service is healthy. The image has no curl."""

import os
import sys
from http.client import HTTPConnection

connection = HTTPConnection("127.0.0.1", int(os.environ.get("STREAMTAR_PORT") or 8000), timeout=5)
connection.request("GET", "/healthz")
sys.exit(connection.getresponse().status != 200)
