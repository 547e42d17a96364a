"""The worker's link to the adapter that started it, and what the two exchange."""

from __future__ import annotations

import itertools
import json
import os
import queue
import shutil
import signal
import sys
import threading
from dataclasses import dataclass
from typing import Any, Protocol

# Starts each line that is meant for the adapter. Whatever else is written is the model's output.
MARK = b"\x00tenon\x00"


class HostError(Exception):
    """The adapter's database refused a statement."""

    def __init__(self, message: str, code: str) -> None:
        super().__init__(message)
        self.code = code


class ModelError(Exception):
    """A mistake that is told in our words, with the likely fix."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.hint = hint


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def quote(*parts: str) -> str:
    return ".".join('"' + part.replace('"', '""') + '"' for part in parts)


def type_name(value: object) -> str:
    kind = type(value)
    return "None" if value is None else f"{kind.__module__}.{kind.__qualname__}".removeprefix("builtins.")


class Link:
    """Messages to and from the adapter, on private copies of standard input and output.

    The streams that user code sees are redirected, so nothing that it reads or writes, in Python,
    in C or in a child process, touches the messages.
    """

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._input, self._output = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        self._log = os.dup(2)
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        self._received: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        self._turn = threading.Lock()
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        for line in self._input:
            self._received.put(json.loads(line))
        # The adapter never closes the pipe while it lives.
        shutil.rmtree(self._folder, ignore_errors=True)
        if sys.platform != "win32":
            os.killpg(0, signal.SIGKILL)
        os._exit(1)

    def exchange(self, message: dict[str, Any]) -> dict[str, Any]:
        with self._turn:
            self._output.write(MARK + json.dumps(message).encode() + b"\n")
            self._output.flush()
            return self._received.get()

    def end_output(self) -> None:
        """Tells the adapter that it has all that the job printed."""
        os.write(self._log, MARK + b"\n")


@dataclass
class Job:
    code: str
    file: str
    first_line: int
    last_line: int
    test: bool
    with_clause: str
    # The session's module, and what the adapter gives it.
    session: str
    options: Any
    module_paths: list[str]
    # Files in `scratch` go when the job ends. Those in `results` stay until the node does.
    scratch: str
    results: str


class Host:
    """The adapter's database, as one job sees it."""

    def __init__(self, link: Link, job: Job) -> None:
        self.job = job
        self._link = link
        self._numbers = itertools.count()
        self.ended = False

    def _ask(self, **question: str) -> Any:
        if self.ended:
            raise ModelError("the `dbt` or `session` of a model that has ended was used again")
        answer = self._link.exchange(question)
        if "error" in answer:
            raise HostError(answer["error"], answer["code"])
        return answer["value"] or []

    def run(self, sql: str) -> list[list[Any]]:
        """Runs a statement in the model's transaction."""
        return list(self._ask(run=sql))

    def export(self, query: str) -> list[str]:
        """Gives Parquet files that hold a query's rows."""
        return list(self._ask(export=query, file=self._file(self.job.scratch)))

    def select_from(self, name: str) -> str:
        """Gives the query for what `dbt.ref` or `dbt.source` names."""
        return f"{self.job.with_clause}select * from {name}"

    def result_file(self) -> str:
        return self._file(self.job.results)

    def _file(self, folder: str) -> str:
        return os.path.join(folder, f"{next(self._numbers)}.parquet")


class Runtime(Protocol):
    """What a session's module calls `Runtime`. It is made from a Host, for one job."""

    @property
    def session(self) -> object:
        """The model's second argument."""

    def load(self, name: str) -> object:
        """Answers `dbt.ref` and `dbt.source`."""

    def save(self, result: object) -> str:
        """Writes what the model returned, and gives a query that reads it back."""

    def close(self) -> None: ...
