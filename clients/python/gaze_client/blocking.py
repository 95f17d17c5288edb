"""The client without `async`. A thread keeps the link alive, however long the caller takes between calls.

with Producer("ws://127.0.0.1:8765", "camera", observers=3) as stream:
    gaze = stream.see(jpeg_or_array)
"""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Coroutine
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from gaze_client import link, producer
from gaze_client.messages import Fields, Gaze, GazeError

if TYPE_CHECKING:
    from typing import Self  # new in Python 3.11

Result = TypeVar("Result")
AnyLink = TypeVar("AnyLink", bound=link.Link)


class _Blocking(Generic[AnyLink]):
    def __init__(self, inner: AnyLink) -> None:
        self._inner = inner
        self._loop: asyncio.AbstractEventLoop | None = None
        self.name = inner.name

    @property
    def hello(self) -> Fields:
        """The server's greeting: its version, limits, categories and presets."""
        return self._inner.hello

    @property
    def options(self) -> Fields | None:
        """The stream's options in force, or None while a watched stream has no producer."""
        return self._inner.options

    def __enter__(self) -> Self:
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="gaze client", daemon=True)
        self._thread.start()
        try:
            self._wait(self._inner.__aenter__())
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._wait(self._inner.__aexit__())
        finally:
            loop = self._loop
            self._loop = None
            if loop:
                loop.call_soon_threadsafe(loop.stop)
                self._thread.join()
                loop.close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Gaze:
        try:
            return self._wait(self._inner.__anext__())
        except StopAsyncIteration:
            raise StopIteration from None

    def _wait(self, call: Coroutine[Any, Any, Result]) -> Result:
        if self._loop is None:
            call.close()
            raise GazeError("closed", "not connected; use the client in a `with` block")
        future = asyncio.run_coroutine_threadsafe(call, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()  # after Ctrl-C


class Producer(_Blocking[producer.Producer]):
    """`gaze_client.Producer`, which describes the arguments and errors, for use with `with` and `for`."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(producer.Producer(*arguments, **keywords))

    @property
    def dropped(self) -> int:
        """How many frames a newer one overtook, or were lost with a connection."""
        return self._inner.dropped

    def send(self, image: Any, t_ms: float | None = None, **notes: Any) -> int:
        """Sends a frame without waiting for its gaze, and returns its id."""
        return self._wait(self._inner.send(image, t_ms, **notes))

    def see(self, image: Any, t_ms: float | None = None, **notes: Any) -> Gaze:
        """Sends a frame, as a picture file's bytes or a uint8 array, and returns its gaze."""
        return self._wait(self._inner.see(image, t_ms, **notes))

    def advance(self, t_ms: float) -> Gaze:
        """With clock="frames": keeps viewing the last frame until `t_ms`."""
        return self._wait(self._inner.advance(t_ms))

    def look_at(self, hold_ms: float, **target: Any) -> Gaze:
        """Orders the eyes to a target, such as `x=320, y=180` in pixels, for `hold_ms`. 0 lets them go."""
        return self._wait(self._inner.look_at(hold_ms, **target))

    def change(self, **options: Any) -> None:
        """Changes stream options while the stream runs."""
        self._wait(self._inner.change(**options))

    def drain(self) -> None:
        """Waits until every frame is answered."""
        self._wait(self._inner.drain())


class Watcher(_Blocking[link.Watcher]):
    """`gaze_client.Watcher`, which describes the arguments and errors, for use with `with` and `for`."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(link.Watcher(*arguments, **keywords))

    @property
    def preview(self) -> bytes | None:
        """With preview=True: a small JPEG of a recent frame, or None until one has come."""
        return self._inner.preview
