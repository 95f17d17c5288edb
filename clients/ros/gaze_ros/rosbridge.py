"""`gaze-ros`: the relay as a client of rosbridge, which needs no ROS installation."""

import asyncio
import json
import math
import time
from contextlib import suppress
from urllib.parse import urlsplit

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import WebSocketException

from gaze_client import GazeError
from gaze_ros.config import Config, flag_parser
from gaze_ros.messages import MALFORMED, Fields
from gaze_ros.publishing import OUTPUTS
from gaze_ros.relay import ORDERS, SENSORS, Relay
from gaze_ros.running import run_program, run_together, warn

CONNECT_WITHIN_S = 10
RETRY_S = 0.5
SILENCE_S = 2  # a sensor that has said nothing for this long is subscribed to afresh
MAX_UNSENT = 64

# rosbridge queues what a slow link cannot carry, without limit. The answer to a ping waits in that same queue, so it
# tells how old the pictures are, with no need for the two clocks to agree.
PING_EVERY_S = 0.1
CONGESTED_S = 0.3  # an answer this much later than the quickest one means that a queue is growing
TOO_OLD_S = 1.0
HEADROOM = 1.5  # pictures are asked for this much less often than a congested link carried them
RECOVERY_S = 5  # on a calm link they are asked for more often again, one step at a time


def main() -> None:
    parser = flag_parser("gaze-ros")
    parser.add_argument("--rosbridge", default="ws://127.0.0.1:9090", help="rosbridge's websocket (%(default)s)")
    flags = vars(parser.parse_args())
    url = flags.pop("rosbridge")
    if not url.startswith(("ws://", "wss://")):
        parser.error("--rosbridge looks like ws://127.0.0.1:9090")
    try:
        config = Config(**flags)
    except ValueError as error:
        parser.error(str(error))
    run_program("gaze-ros", _run(url, config))


async def _run(url: str, config: Config) -> None:
    session: _Session | None = None

    def publish(name: str, message: Fields) -> None:
        if session:  # targets are not saved up for a link that is down
            session.publish(name, message)

    async def stay_connected() -> None:
        nonlocal session
        give_up_s = time.monotonic() + CONNECT_WITHIN_S
        while time.monotonic() < give_up_s:
            with suppress(OSError, WebSocketException, asyncio.TimeoutError):
                async with connect(url, max_size=None, proxy=None, close_timeout=1) as socket:
                    give_up_s = math.inf
                    session = _Session(socket, config, relay)
                    await session.run()
            if session:
                warn(f"lost the link to rosbridge on {urlsplit(url).hostname}", "reconnecting")
            session = None
            await asyncio.sleep(RETRY_S)
        raise GazeError("unreachable", f"cannot reach {url}; is rosbridge_server running there?")

    relay = Relay(config, publish)
    await relay.run(stay_connected)


class _Session:
    """One connection to rosbridge."""

    def __init__(self, socket: ClientConnection, config: Config, relay: Relay) -> None:
        self._socket = socket
        self._config = config
        self._relay = relay
        self._inputs = {name: kind for name, kind in (SENSORS | ORDERS).items() if config.topic(name)}
        self._unsent: asyncio.Queue[Fields] = asyncio.Queue(MAX_UNSENT)
        self._heard_s: dict[str, float] = {}
        self._pictures = 0
        self._pinged_s = math.inf  # when the unanswered ping was sent
        self._throttle_s = 0.0

    async def run(self) -> None:
        """Raises `ConnectionClosed` when the link is lost."""
        for name, kind in OUTPUTS.items():
            await self._send("advertise", name, type=kind, queue_size=1)
        for name in self._inputs:
            await self._subscribe(name)
        await run_together(self._read(), self._write(), self._supervise())

    def publish(self, name: str, message: Fields) -> None:
        with suppress(asyncio.QueueFull):
            self._unsent.put_nowait({"name": name, "msg": message})

    async def _send(self, operation: str, name: str, **fields: object) -> None:
        topic = self._config.topic(name)
        await self._socket.send(json.dumps({"op": operation, "id": f"gaze:{topic}", "topic": topic} | fields))

    async def _subscribe(self, name: str) -> None:
        pace = {"queue_length": 1, "throttle_rate": round(1000 * self._throttle_s)} if name == "image" else {}
        await self._send("subscribe", name, type=self._inputs[name], **pace)

    async def _write(self) -> None:
        while True:
            await self._send("publish", **await self._unsent.get())

    async def _read(self) -> None:
        names = {self._config.topic(name): name for name in self._inputs}
        while True:
            data = await self._socket.recv()
            try:
                operation = json.loads(data)
                if operation["op"] == "publish":
                    self._take(names[operation["topic"]], operation["msg"])
                elif operation["op"] == "status":
                    warn("rosbridge says", f"{operation['msg']!r:.200}")
            except MALFORMED as error:
                warn("rosbridge sent something unreadable", f"{error!r:.200}")

    def _take(self, name: str, message: Fields) -> None:
        self._heard_s[name] = time.monotonic()
        if name == "image":
            self._pictures += 1
            if time.monotonic() - self._pinged_s > TOO_OLD_S:
                warn(f"pictures come from rosbridge over {TOO_OLD_S:g} s late, and are left out", "make them smaller")
                return
        self._relay.take(name, message)

    async def _supervise(self) -> None:
        """Keeps the subscriptions alive, and the pictures no more frequent than the link can carry."""
        quickest_s = 0.0
        renewed_s = time.monotonic()
        paced_s = time.monotonic()
        while True:
            round_trip_s = await self._ping(quickest_s + CONGESTED_S)
            quickest_s = min(quickest_s or round_trip_s, round_trip_s, CONGESTED_S)
            now_s = time.monotonic()
            if round_trip_s > quickest_s + CONGESTED_S:
                paced_s = now_s
                renewed_s = now_s
            elif self._throttle_s > 0.001 and now_s - paced_s > RECOVERY_S:
                paced_s = now_s
                self._throttle_s /= HEADROOM
                await self._subscribe("image")  # under the same id, this changes the subscription
            elif now_s - renewed_s > SILENCE_S + self._throttle_s:
                await self._renew_silent_sensors(renewed_s)
                renewed_s = now_s
            await asyncio.sleep(PING_EVERY_S)

    async def _ping(self, patience_s: float) -> float:
        """The round trip in seconds. If it takes longer than `patience_s`, the pictures are slowed down."""
        start_s = time.monotonic()
        self._pinged_s = start_s
        pictures = self._pictures
        pong = await self._socket.ping()
        answered, _ = await asyncio.wait([asyncio.ensure_future(pong)], timeout=patience_s)
        if not answered:
            await self._send("unsubscribe", "image")
            await (await self._socket.ping())  # once this is answered, the queue is empty
        await pong
        round_trip_s = time.monotonic() - start_s
        self._pinged_s = math.inf
        if not answered:
            if self._pictures > pictures:
                self._throttle_s = min(HEADROOM * round_trip_s / (self._pictures - pictures), SILENCE_S)
                warn("the link to rosbridge is slow", f"asking for {1 / self._throttle_s:.1f} pictures a second")
            await self._subscribe("image")
        return round_trip_s

    async def _renew_silent_sensors(self, since_s: float) -> None:
        """rosbridge picks a subscription's QoS from the publishers of that moment, so it may not hear a later one."""
        camera_is_silent = self._heard_s.get("image", -math.inf) < since_s
        if camera_is_silent:
            warn(f"no CompressedImage comes on {self._config.image}", "if it has another name, set --image")
        for name in SENSORS.keys() & self._inputs.keys():
            # A CameraInfo may be latched, and so come only once.
            if camera_is_silent or name not in self._heard_s:
                await self._send("unsubscribe", name)
                await self._subscribe(name)
