"""Run one of the program's commands."""

import os
import signal
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from caliber import _program
from caliber._errors import ArgumentError, CaliberError
from caliber._inputs import Inputs
from caliber._link import Link
from caliber._progress import Progress

# Gets each message that the command sends on a channel of its own, and answers it on the link.
Handler = Callable[[Link, int, Any], None]


@dataclass
class Output:
    """What a command sent."""

    values: dict[str, Any] = field(default_factory=dict)
    text: str = ""
    notes: str = ""
    error: BaseException | None = None  # the first, which may be Python's own
    failure: CaliberError | None = None  # the command's


class Command:
    """A command with its arguments, which can be run more than once."""

    def __init__(
        self,
        words: str,
        arguments: Sequence[str] = (),
        keywords: Mapping[str, Any] | None = None,
        inputs: Inputs | None = None,
        executable: _program.StrPath | None = None,
    ) -> None:
        self.words, self.arguments, self.inputs = words, list(arguments), inputs or Inputs()
        self.keywords = self.inputs.keywords(keywords or {})
        self.program, self.cwd = _program.find(executable), os.getcwd()

    def add(self, **keywords: Any) -> None:
        """Add keyword arguments. A name may recur, as task does for a flag and for settings."""
        self.keywords += self.inputs.keywords(keywords)

    def start(self, **more: Any) -> Link:
        """Start the command, with some more keyword arguments."""
        request = {
            "command": self.words.split(),
            "arguments": self.arguments,
            "keywords": self.keywords + self.inputs.keywords(more),
        }
        link = Link(self.program, request, self.cwd)  # the request goes at the first read
        self.inputs.write_tables()
        return link

    def error(self, failure: Mapping[str, Any]) -> CaliberError:
        """Return the exception for the value of an error message."""
        kind = ArgumentError if failure["usage"] else CaliberError
        return kind(self.inputs.relabel(failure["message"]))

    def run(
        self,
        handler: Handler | None = None,
        progress: bool = True,
        notes: bool = False,
        **more: Any,
    ) -> Output:
        """Run the command to its end, which an exception of the handler or Ctrl-C brings on.

        Either is returned as the output's error, once the command has saved its work.
        """
        output, bar, link = Output(), Progress(), self.start(**more)

        def stop(error: BaseException) -> None:
            output.error = output.error or error
            link.interrupt()

        try:
            with _deferring_ctrl_c(stop):
                for channel, message in iter(link.receive, None):
                    match message["op"]:
                        case _ if channel:
                            _handle(handler, link, channel, message, output, stop)
                        case "result":
                            output.values = _relabel(message["value"], self.inputs)
                        case "text":
                            output.text += message["value"]
                        case "note":
                            output.notes += message["value"]
                            if notes and progress:
                                bar.note(self.inputs.relabel(message["value"]))
                        case "progress" if progress:
                            bar.show(*message["value"])
                        case "error":
                            output.failure = self.error(message["value"])
                            stop(output.failure)
        finally:
            bar.clear()
            link.close()
        output.text, output.notes = map(self.inputs.relabel, (output.text, output.notes))
        return output


def _handle(
    handler: Handler | None,
    link: Link,
    channel: int,
    message: Any,
    output: Output,
    stop: Callable[[BaseException], None],
) -> None:
    if output.error:
        link.interrupt()  # again, in case Ctrl-C came during a write
        return
    try:
        if handler:
            handler(link, channel, message)
        else:
            link.send(channel)
    except BaseException as error:
        stop(error)


@contextmanager
def _deferring_ctrl_c(stop: Callable[[BaseException], None]) -> Iterator[None]:
    """Have the first Ctrl-C call stop in place of raising, so that no frame or step is torn."""
    usual = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(usual):
        yield
        return

    def interrupted(number: int, frame: Any) -> None:
        signal.signal(signal.SIGINT, usual)
        try:
            usual(number, frame)
        except KeyboardInterrupt as error:
            stop(error)

    signal.signal(signal.SIGINT, interrupted)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)


def _relabel(value: Any, inputs: Inputs) -> Any:
    match value:
        case str():
            return inputs.relabel(value)
        case list():
            return [_relabel(item, inputs) for item in value]
        case dict():
            return type(value)({key: _relabel(item, inputs) for key, item in value.items()})
    return value
