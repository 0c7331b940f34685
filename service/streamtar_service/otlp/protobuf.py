"""The name under which the image's build compiles the kernels."""

from streamtar_service.otlp.reader import warm_up

__all__ = ["warm_up"]
