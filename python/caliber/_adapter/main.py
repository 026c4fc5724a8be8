"""The adapter as a program: one task, served on stdin and stdout."""

import importlib
import json
import os
import signal
import sys
import traceback

from .errors import describe, is_users_fault
from .task import Message, Task

STEP = b'{"op":"step","action":['

# The module that serves each kind of task. It has open_task(name, arguments, film).
MODULES = {
    "gym": "gym_task",
    "dmc": "dm_task",
    "ant": "thesis_task",
    "cheetah": "thesis_task",
    "mujoco": "mujoco_task",
}


def open_task(task: str, opening: Message) -> Task:
    """Return the task named KIND:NAME or KIND."""
    kind, _, name = task.partition(":")
    module = importlib.import_module(f".{MODULES[kind]}", __package__)
    opened: Task = module.open_task(name or kind, opening["arguments"], opening["film"])
    return opened


def main(name: str, opening: Message) -> None:
    """Answer the request to open, and then the others until told to stop."""
    # The protocol keeps the real streams to itself. What Python or a C library
    # prints goes to stderr, and what they read is empty.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    os.environ.pop("PYTHONSAFEPATH", None)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that the task is closed

    def send(answer: str) -> None:
        answers.write(f"{answer}\n".encode())
        answers.flush()

    task = None
    try:
        from .server import Server  # a missing NumPy is reported like any other error

        task = open_task(name, opening)
        server = Server(task)
        send(server.answer(opening))
        for line in requests:
            if line.startswith(STEP):  # spared the JSON decoder
                send(server.step([*map(float, line[len(STEP) : -len("]}\n")].split(b","))]))
                continue
            request = json.loads(line)
            if request["op"] == "stop":
                break
            send(server.answer(request))
    except Exception as error:
        if is_users_fault(error):
            traceback.print_exc()
        send(json.dumps({"error": describe(error, name)}))
    finally:
        if task:
            task.close()
