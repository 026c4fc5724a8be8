"""Talk to a command that answers until it is closed, such as `caliber act`."""

import json
import re
from typing import Any

from caliber._command import Command
from caliber._errors import CaliberError


class Server:
    """One running command."""

    def __init__(self, command: Command) -> None:
        self._command = command
        self.link = command.start()
        self._channel, self._question = 0, None
        self._notes = ""

    def question(self) -> Any:
        """Wait for the question that the command needs answered, and return it."""
        while not self._question:
            self._receive()
        return self._question

    def answer(self, text: str = "", data: bytes = b"") -> None:
        """Answer the question. A command that reads its input asks for each piece."""
        self.question()
        self._question = None
        self.link.send(self._channel, text.encode(), data)

    def read(self) -> Any:
        """Return the command's next line of output, which is JSON."""
        line = ""
        while not line.endswith("\n"):
            line += self._receive()
        return json.loads(line)

    def take_notes(self) -> str:
        """Return the notes that have come since the last call."""
        notes, self._notes = self._notes, ""
        return notes and re.sub(r"(?m)^caliber: (line \d+: )?", "", notes).strip()

    def _receive(self) -> str:
        """Take one message, and return the output that it holds."""
        if (received := self.link.receive()) is None:
            raise CaliberError(f"caliber {self._command.words} ended without answering")
        channel, message = received
        if channel:
            self._channel, self._question = received
        elif message["op"] == "note":
            self._notes += message["value"]
        elif message["op"] == "error":
            raise self._command.error(message["value"])
        return str(message["value"]) if message["op"] == "text" else ""


class closing_on_error:  # a generator would slow each step of a fast controller
    """Close what owns servers if a conversation breaks off, so that the next starts afresh."""

    def __init__(self, owner: Any) -> None:
        self._owner = owner

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if kind:
            self._owner.close()
