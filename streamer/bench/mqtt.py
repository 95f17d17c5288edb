"""A frame's round trip through an MQTT broker."""

import asyncio
import secrets
import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

import aiomqtt
import msgpack
import pydantic_core

from streamer.bench import Row, trips
from streamer.bench.footage import Footage
from streamer.bench.server_process import started
from streamer.errors import InputError
from streamer.server.mqtt.login import Login
from streamer.server.settings import load_settings

PATIENCE_S = 10


async def measure(url: str, footage: Footage, frames: int) -> Row:
    """A trip ends when the frame's last fixation is back. Only a websocket watcher can tell how many there are."""
    async with _private_prefix(url) as (client, prefix), AsyncExitStack() as stack:
        server = stack.enter_context(started(mqtt__url=url, mqtt__prefix=prefix, mqtt__worker="bench"))
        watcher = await stack.enter_async_context(server.connect("camera/watch"))
        await client.subscribe([(f"{prefix}/status/bench", 0), (f"{prefix}/camera/fixation", 0)])
        await asyncio.wait_for(anext(client.messages), PATIENCE_S)  # the server is online
        await client.publish(f"{prefix}/camera/options", pydantic_core.to_json(trips.USUAL_OPTIONS))

        async def trip(message: dict[str, Any]) -> dict[str, Any]:
            async with asyncio.timeout(PATIENCE_S):
                await client.publish(f"{prefix}/camera/message", msgpack.packb(message))
                reply = msgpack.unpackb(await watcher.recv())
                while reply["type"] != "gaze":
                    reply = msgpack.unpackb(await watcher.recv())
                for _ in reply["fixations"]:
                    await anext(client.messages)
            return dict(reply)

        return await trips.measure(server, footage, frames, trips.Case("MQTT"), trip)


@asynccontextmanager
async def _private_prefix(url: str) -> AsyncIterator[tuple[aiomqtt.Client, str]]:
    """Keeps clear of the broker's real streams, and leaves nothing behind."""
    settings = load_settings(mqtt={"url": url}).mqtt
    prefix = f"{settings.prefix.rstrip('/')}/bench/{secrets.token_hex(4)}"
    login = Login(settings)
    try:
        async with aiomqtt.Client(
            login.host,
            login.port,
            username=login.user,
            password=login.password,
            tls_context=login.tls,
            socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
        ) as client:
            try:
                yield client, prefix
            finally:
                await client.publish(f"{prefix}/status/bench", b"", retain=True)
    except (aiomqtt.MqttError, TimeoutError) as error:
        raise InputError("bench_failed", f"the MQTT broker failed: {str(error) or 'no answer'}") from None
