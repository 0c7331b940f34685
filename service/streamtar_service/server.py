"""Runs the service. `python -m streamtar_service.server` does so from the `STREAMTAR_*` variables."""

import asyncio
import ipaddress
import resource
import socket
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from types import FrameType

import uvicorn
from threadpoolctl import threadpool_limits

import streamtar
from streamtar.errors import SettingsError, StreamtarError
from streamtar_service.api.app import create_app
from streamtar_service.api.call import Service
from streamtar_service.config import Config
from streamtar_service.otlp import reader
from streamtar_service.store.backup import back_up
from streamtar_service.store.directory import Store
from streamtar_service.store.memory import share_one_heap

__all__ = ["back_up", "serve"]  # all that the command line may do with a data directory

GRACE_SECONDS = 5  # for calls in progress at a stop; Docker kills after 10, and the streams must be saved too
KEEP_ALIVE_SECONDS = 75  # longer than most senders keep an idle connection, so that they are the ones to close it
POOL_THREADS = 32  # more than parsing and searching may take, so that short jobs never queue behind them
BACKLOG = 2048  # connections that wait to be accepted; uvicorn's own default
OPEN_FILES_IF_UNLIMITED = 10_240  # the most that macOS grants, although it reports no hard limit


def serve(config: Config, on_ready: Callable[[str], None] | None = None) -> None:
    """Serve until SIGINT or SIGTERM, then save every stream and return.

    `on_ready` gets the URL once calls are answered. It runs in a thread of its own, so it may make some.
    """
    share_one_heap()
    _allow_many_files()
    # BLAS gains nothing from threads on our small products. They would spin on every core, outside `check_share`.
    with threadpool_limits(1, "blas"), _listen(config) as listener:
        store = Store(config)
        threading.Thread(target=_warm_up, name="streamtar-warm-up").start()
        url = _url_of(listener)
        _Server(config, store, url, threading.Thread(target=on_ready, args=[url], daemon=True)).run([listener])


def _warm_up() -> None:
    """Compile what the first calls would otherwise wait for."""
    streamtar.warm_up()
    reader.warm_up()


class _Server(uvicorn.Server):
    def __init__(self, config: Config, store: Store, url: str, announce: threading.Thread) -> None:
        service = Service(config, store)
        options = uvicorn.Config(
            create_app(service),
            ws="none",
            lifespan="off",
            log_level="warning",
            access_log=False,  # a query string may quote events' values
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=GRACE_SECONDS,
        )
        super().__init__(options)
        self._store, self._alerting, self._url, self._announce = store, service.alerting, url, announce

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(POOL_THREADS, "streamtar"))
        await super().startup(sockets)
        self._maintaining = asyncio.create_task(self._store.maintain())
        self._checking = asyncio.create_task(self._alerting.run(self._url))
        self._announce.start()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await super().shutdown(sockets)
        self._maintaining.cancel()
        self._checking.cancel()
        await self._store.close()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Stop gracefully, or at a second signal at once. uvicorn's own handler would re-raise the signal on exit."""
        self.force_exit, self.should_exit = self.should_exit, True


def _listen(config: Config) -> socket.socket:
    try:
        found = socket.getaddrinfo(config.host or None, config.port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE)
        family, *_, address = min(found)  # IPv4, where a name has both
        if not (config.write_token or ipaddress.ip_address(address[0]).is_loopback):
            raise SettingsError(f"listening on {config.host} would let other machines in: set STREAMTAR_WRITE_TOKEN")
        return socket.create_server(address, family=family, backlog=BACKLOG)
    except (OSError, UnicodeError) as error:
        raise SettingsError(f"cannot listen on {config.host}, port {config.port}: {error}") from None


def _url_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _allow_many_files() -> None:
    """Open journals take half of the usual soft limit of 1,024, which would leave too few for connections."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):  # macOS refuses a limit past its own
        resource.setrlimit(
            resource.RLIMIT_NOFILE, (OPEN_FILES_IF_UNLIMITED if hard == resource.RLIM_INFINITY else hard, hard)
        )


if __name__ == "__main__":
    try:
        serve(Config.of(), lambda url: print(url, flush=True))
    except StreamtarError as refusal:
        sys.exit(f"streamtar: {refusal}")
