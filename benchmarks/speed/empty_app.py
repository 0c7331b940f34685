"""The yardstick for small requests: FastAPI endpoints that do nothing. It prints its URL and serves."""

import socket

import uvicorn
from fastapi import FastAPI

app = FastAPI()


@app.api_route("/", methods=["GET", "POST"])
async def nothing() -> dict[str, int]:
    return {}


listener = socket.create_server(("127.0.0.1", 0))
print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False)).run([listener])
