"""Talk to `caliber act`."""

import contextlib
import json
import subprocess
import tempfile
import weakref
from typing import IO, Any


class CaliberError(RuntimeError):
    """The caliber program failed. The message is its own."""


class Server:
    """One running `caliber act`. It ends when closed or collected, or when Python does."""

    def __init__(self, command: list[str]) -> None:
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 - _stop closes it
        try:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._errors,
                start_new_session=True,  # Ctrl-C is for the Python program to handle
            )
        except FileNotFoundError:
            self._errors.close()
            raise CaliberError(
                f"{command[0]} was not found: put the caliber program on PATH,"
                " or pass its path as `executable`"
            ) from None
        self.close = weakref.finalize(self, _stop, self._process, self._errors)
        self._unread = 0

    def tell(self, line: str) -> None:
        """Send a line that gets no answer. If that fails, the next answer says why."""
        assert self._process.stdin
        with contextlib.suppress(OSError):
            self._process.stdin.write(f"{line}\n".encode())
            self._process.stdin.flush()

    def ask(self, line: str) -> None:
        """Send a line that gets an answer."""
        self.tell(line)
        self._unread += 1

    def answer(self) -> Any:
        """Return the answer to the last question, passing over those of interrupted calls."""
        assert self._process.stdout
        while line := self._process.stdout.readline():
            self._unread -= 1
            if self._unread <= 0:
                return json.loads(line)
        status = self._process.wait()
        self._errors.seek(0)
        message = self._errors.read().decode(errors="replace").strip()
        raise CaliberError(message or f"caliber ended with status {status}")


def _stop(process: subprocess.Popen[bytes], errors: IO[bytes]) -> None:
    # The server only reads its run, so nothing is lost by killing it.
    with contextlib.suppress(BrokenPipeError), errors, process:
        process.kill()
