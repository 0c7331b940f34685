"""The Python client. It takes what a learner takes, and returns the library's own objects."""

from streamtar_service.client.connection import ServiceError, UnreachableError
from streamtar_service.client.streams import Client, RemoteStream, Sent

__all__ = ["Client", "RemoteStream", "Sent", "ServiceError", "UnreachableError"]
