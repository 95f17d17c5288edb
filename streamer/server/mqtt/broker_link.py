"""The link to the broker, which mends itself. It has its own thread, so that a busy server still reads promptly."""

import logging
import math
import threading
import time
from collections.abc import Callable
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

from streamer.server.mqtt.login import Login
from streamer.server.mqtt.outbox import Outbox
from streamer.server.mqtt.pump import Pump
from streamer.server.settings import MqttSettings

TOPICS = ("frame", "frame/+", "message", "look_at", "options")  # below PREFIX/NAME
RETRY_S = 0.5
KEEPALIVE_S = 10
ANSWER_WITHIN_S = 10
ECHO_WITHIN_S = 2
IDLE_S = 0.5  # the longest wait between looks at the timers
PUBLISHED_AT_ONCE = 32

log = logging.getLogger(__name__)


class BrokerLink:
    """Everything travels at QoS 0, which every broker allows. A late frame or fixation is worth nothing anyway."""

    def __init__(self, settings: MqttSettings, outbox: Outbox, on_message: Callable[[str, bytes, bool], None]) -> None:
        """Raises `InputError` if the settings cannot work.

        `on_message` gets the topic below the prefix, the payload and whether it was retained, on the link's thread.
        """
        self._login = Login(settings)
        self._worker = settings.worker
        self._prefix = settings.prefix.rstrip("/")
        self._status_topic = f"{self._prefix}/status/{settings.worker}"
        self._outbox = outbox
        self._on_message = on_message
        self._version = MQTTProtocolVersion.MQTTv5  # only in this one does a broker say what it refuses
        self._retain = True
        self._fault = ""
        self._answers: list[list[ReasonCode]] = []
        self._pump = Pump()
        self._echo_due_s = math.inf
        self._heard = False  # the broker has passed a message on
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="mqtt", daemon=True)

    def start(self) -> None:
        self._outbox.on_filled = self._pump.wake
        self._thread.start()

    def stop(self, within_s: float) -> None:
        """Publishes what waits, and says goodbye. If that takes too long, the broker's will says it."""
        self._stopping.set()
        self._pump.wake()
        self._thread.join(within_s)

    def _run(self) -> None:
        while not self._stopping.is_set():
            client = self._client()
            try:
                self._connect(client)
                self._exchange(client)
            except (OSError, ValueError) as error:
                self._report(str(error) or "no answer")
            finally:
                self._outbox.set_linked(False)
                self._pump.detach(client)
            self._stopping.wait(RETRY_S)
        self._pump.close()

    def _report(self, cause: str) -> None:
        """Once, however many tries fail alike."""
        if cause != self._fault and not self._stopping.is_set():
            self._fault = cause
            log.warning("no link to the MQTT broker %s, retrying: %s", self._login.address, cause)

    def _client(self) -> Client:
        # The id is the same on each return, so that the broker ends a dead link, will and all, before this one starts.
        client = Client(
            CallbackAPIVersion.VERSION2, self._status_topic, protocol=self._version, reconnect_on_failure=False
        )
        client.username_pw_set(self._login.user, self._login.password)
        if self._login.tls:
            client.tls_set_context(self._login.tls)
        client.will_set(self._status_topic, "offline", retain=self._retain)
        self._answers = []
        client.on_connect = lambda _client, _data, _flags, reason, _properties: self._answers.append([reason])
        client.on_subscribe = lambda _client, _data, _id, reasons, _properties: self._answers.append(reasons)
        client.on_message = self._take
        client.suppress_exceptions = True  # or one odd message would end this thread
        self._pump.attach(client)
        return client

    def _connect(self, client: Client) -> None:
        """Raises `OSError`, having changed for the next try whatever the broker would not have."""
        self._heard = False
        client.connect(self._login.host, self._login.port, KEEPALIVE_S)
        answer = self._answer(client)
        if answer is None or answer[0] == "Unsupported protocol version":
            is_newest = self._version == MQTTProtocolVersion.MQTTv5
            self._version = MQTTProtocolVersion.MQTTv311 if is_newest else MQTTProtocolVersion.MQTTv5
            raise OSError("it did not take the connection; trying MQTT 5 and 3.1.1 in turn")
        if answer[0] == "Retain not supported":
            self._retain = False
            raise OSError(f"it retains no messages, so from now on {self._status_topic} is not retained")
        if answer[0].is_failure:
            raise OSError(str(answer[0]))
        topics = [f"{self._prefix}/+/{topic}" for topic in TOPICS]
        client.subscribe([(topic, 0) for topic in (*topics, self._status_topic)])
        granted = self._answer(client)
        if granted is None or any(reason.is_failure for reason in granted[: len(topics)]):
            raise OSError(f"it does not let this user subscribe to {self._prefix}/#")

    def _answer(self, client: Client) -> list[ReasonCode] | None:
        """To the last request, or None if the broker hangs up. Raises `TimeoutError`."""
        give_up_s = time.monotonic() + ANSWER_WITHIN_S
        while not self._answers and client.socket():
            if time.monotonic() > give_up_s or self._stopping.is_set():
                raise TimeoutError
            self._pump.run_once(client, IDLE_S)
        return self._answers.pop() if self._answers else None

    def _exchange(self, client: Client) -> None:
        """Returns when the server stops. Raises `OSError` when the link is lost."""
        self._outbox.set_linked(True)
        client.publish(self._status_topic, "online", retain=self._retain)
        self._fault = ""
        self._echo_due_s = time.monotonic() + ECHO_WITHIN_S
        while client.socket():
            # No more is taken while paho holds some, so a slow broker's backlog stays in the outbox, which is bounded.
            batch = [] if client.want_write() else self._outbox.take(PUBLISHED_AT_ONCE)
            for topic, payload in batch:
                client.publish(f"{self._prefix}/{topic}", payload)
            if self._stopping.is_set() and not batch and not client.want_write():
                client.publish(self._status_topic, "offline", retain=self._retain)
                client.disconnect()  # which cancels the will
                return
            was_writing = bool(batch) and not client.want_write()
            self._pump.run_once(client, 0 if was_writing else IDLE_S)
            self._check_echo()
        raise OSError(f"it hung up; if that goes on, is another server called {self._worker} (mqtt.worker)?")

    def _check_echo(self) -> None:
        """Mosquitto grants any subscription, and then silently passes on only what its ACL allows."""
        if not self._heard and time.monotonic() > self._echo_due_s:
            self._echo_due_s = math.inf
            log.warning(
                "the MQTT broker %s passes nothing on, not even this server's own status; "
                "its ACL must let this user read and write %s/#",
                self._login.address,
                self._prefix,
            )

    def _take(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        if not self._heard:
            self._heard = True
            log.info("linked to the MQTT broker %s, under %s/", self._login.address, self._prefix)
        self._on_message(message.topic.removeprefix(f"{self._prefix}/"), bytes(message.payload), message.retain)
