"""The MQTT transport: joins the link's thread to the streams on the event loop."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress

from streamer.server.mqtt.broker_link import BrokerLink
from streamer.server.mqtt.outbox import Outbox
from streamer.server.mqtt.publishers import Publishers
from streamer.server.ownership import Ownership
from streamer.server.streams.audience import EVERY, Listener
from streamer.server.streams.hub import Hub

LEAVE_WITHIN_S = 0.5


@asynccontextmanager
async def serving_mqtt(hub: Hub, ownership: Ownership) -> AsyncIterator[None]:
    """Serves until the block ends, whether or not the broker is there. Raises `InputError` for wrong settings."""
    loop = asyncio.get_running_loop()
    outbox = Outbox(hub.metrics, hub.clock)
    publishers = Publishers(hub, ownership, outbox)

    def on_message(topic: str, payload: bytes, retained: bool) -> None:
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(publishers.take, topic, payload, retained)

    link = BrokerLink(hub.settings.mqtt, outbox, on_message)
    link.start()
    try:
        with closing(publishers), hub.listen(EVERY, Listener(outbox.put_gaze, is_behind=outbox.is_behind)):
            yield
    finally:
        await asyncio.to_thread(link.stop, LEAVE_WITHIN_S)
