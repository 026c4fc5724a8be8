"""Exchange frames with `caliber call`. internal/link is the other end, and defines them."""

import contextlib
import json
import math
import os
import struct
import subprocess
import sys
import tempfile
import weakref
from typing import IO, Any

import numpy as np

from caliber import _program
from caliber._errors import CaliberError
from caliber._values import Record

_HEADER = struct.Struct("<IIQ")  # channel, size of the text, size of the data

_GONE = contextlib.suppress(OSError, ValueError)  # a pipe is broken, or closed by an interruption

# The frames of each step, which hold no arrays.
_PLAIN = b'{"op":"step"', b'{"op":"input"', b'{"op":"text"'


class Link:
    """One running command. It ends when closed or collected, or when Python does."""

    def __init__(self, program: str, request: dict[str, Any], cwd: str | None = None) -> None:
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115 - _stop closes it
        self.process = _program.start([program, "call"], self._stderr, cwd)
        assert self.process.stdin and self.process.stdout
        self._to, self._from = self.process.stdin, self.process.stdout
        self.close = weakref.finalize(self, _stop, self.process, self._stderr, os.getpid())
        self._request = json.dumps(request).encode()

    def receive(self) -> tuple[int, Any] | None:
        """Return the next message with its channel, or None if the command has ended."""
        head = self._from.read(_HEADER.size)
        if len(head) < _HEADER.size:
            if self.process.wait():
                raise CaliberError(_program.last_words(self.process, self._stderr))
            return None
        channel, text_size, data_size = _HEADER.unpack(head)
        text = self._from.read(text_size)
        if text.startswith(_PLAIN):
            return channel, _decode(text.decode())[0]
        data = np.empty(data_size, np.uint8)
        if len(text) + self._from.readinto(data) < text_size + data_size:  # type: ignore[attr-defined]
            raise CaliberError(_program.last_words(self.process, self._stderr))
        if not text:
            return channel, {"op": "numbers", "value": data.view("<f8")}
        message = json.loads(text, object_hook=lambda fields: _value(fields, data))
        if message["op"] == "request":
            self.send(channel, self._request)
            return self.receive()
        return channel, message

    def send(self, channel: int, text: bytes = b"", data: bytes = b"") -> None:
        """Answer a question. If the command is gone, the next receive says why."""
        with _GONE:
            self._to.write(_HEADER.pack(channel, len(text), len(data)) + text + data)
            self._to.flush()

    def widen(self) -> None:
        """Let large arrays arrive in one piece, where the system allows."""
        if sys.platform == "linux":
            import fcntl

            with contextlib.suppress(OSError):
                fcntl.fcntl(self._from, fcntl.F_SETPIPE_SZ, 1 << 20)

    def interrupt(self) -> None:
        """Tell the command to save its work and end. Its last messages can still be received."""
        _interrupt(self._to)


_decode = json.JSONDecoder().raw_decode


def _value(fields: dict[str, Any], data: Any) -> Any:
    if "$array" in fields:
        shape = fields["shape"]
        return np.frombuffer(data, fields["type"], math.prod(shape), fields["$array"]).reshape(
            shape
        )
    if "$float" in fields:
        return float(fields["$float"])
    return Record(fields)


def _interrupt(pipe: IO[bytes]) -> None:
    """Closing the pipe is not enough, since a forked worker may hold it open."""
    with contextlib.suppress(OSError, ValueError, RuntimeError), pipe:  # the last if mid-write
        pipe.write(_HEADER.pack(0, 0, 0))


def _stop(process: subprocess.Popen[bytes], stderr: IO[bytes], owner: int) -> None:
    """Interrupt the command and wait while it saves. Another Ctrl-C kills it."""
    if os.getpid() != owner:  # a forked worker
        return
    assert process.stdin and process.stdout
    with contextlib.suppress(OSError), stderr, process:
        try:
            _interrupt(process.stdin)
            while process.stdout.read(1 << 16):
                pass
        except BaseException:
            process.kill()
            process.wait()
            raise
