"""A load generator for loopback that costs far less than the server it measures. It stops by itself."""

import asyncio
import re
import time
from collections.abc import Sequence
from itertools import cycle

import uvloop


def request(method: str, path: str, body: bytes = b"", headers: dict[str, str] | None = None) -> bytes:
    fields = {"host": "127.0.0.1", "content-length": len(body), **(headers or {})}
    head = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
    return f"{method} {path} HTTP/1.1\r\n{head}\r\n".encode() + body


def run(url: str, duration: float, *loads: tuple[Sequence[bytes], int], pause: float = 0) -> list[list[float]]:
    """Send each load's requests round and round, over its number of connections. Gives each load's latencies.

    Every load but the first waits `pause` seconds after each reply.
    """

    async def connection(requests: cycle, latencies: list[float], stop: float, rest: float) -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", int(url.rpartition(":")[2]))
        while (start := time.perf_counter()) < stop:
            writer.write(next(requests))
            head = await reader.readuntil(b"\r\n\r\n")
            length = re.search(rb"content-length: (\d+)", head)
            body = await reader.readexactly(int(length[1])) if length else b""
            if head[9:12] not in (b"200", b"304"):
                raise RuntimeError(head + body)
            latencies.append(time.perf_counter() - start)
            if rest:
                await asyncio.sleep(rest)
        writer.close()

    async def everything() -> list[list[float]]:
        stop, found = time.perf_counter() + duration, [[] for _ in loads]
        async with asyncio.TaskGroup() as group:
            for (requests, connections), latencies in zip(loads, found, strict=True):
                shared = cycle(requests)
                for _ in range(connections):
                    group.create_task(connection(shared, latencies, stop, 0 if latencies is found[0] else pause))
        return found

    return uvloop.run(everything())
