"""How a workload is timed and checked; the twin of the Go package work."""

# Not every peer is installed where this is linted.
# mypy: disable-error-code="import-not-found"

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.sqlite import SqliteSaver

# The limit is out of the way, and each step is on disk before the next, as in Deepstep.
UNSAVED: dict[str, Any] = {"config": {"recursion_limit": 100_000}}
THREAD: RunnableConfig = {"recursion_limit": 100_000, "configurable": {"thread_id": "bench"}}
SAVED: dict[str, Any] = {"config": THREAD, "durability": "sync"}


@dataclass
class Trial:
    """One run of a workload."""

    size: int
    directory: Path
    sample: dict[str, float] = field(default_factory=lambda: {"wall": 0.0, "cpu": 0.0})

    @contextmanager
    def timed(self) -> Iterator[None]:
        """Add the cost of the block to the sample."""
        wall, cpu = time.perf_counter(), time.process_time()
        yield
        self.sample["wall"] += time.perf_counter() - wall
        self.sample["cpu"] += time.process_time() - cpu

    def path(self, name: str) -> Path:
        """Return where the named workload keeps its database."""
        return self.directory / f"{name}-{self.size}.db"

    @contextmanager
    def new_saver(self, name: str) -> Iterator[SqliteSaver]:
        """Open a saver on a new file."""
        for suffix in ("", "-wal", "-shm"):
            Path(f"{self.path(name)}{suffix}").unlink(missing_ok=True)
        with closing(connect(self.path(name))) as connection:
            saver = SqliteSaver(connection)
            saver.setup()
            yield saver


def connect(path: Path) -> sqlite3.Connection:
    """Open a database whose commits are synced, whatever this build's default is."""
    connection = sqlite3.connect(path, check_same_thread=False)
    connection.execute("PRAGMA synchronous = FULL")
    return connection


def expect(got: object, want: object) -> None:
    """Fail the run unless it has the right result."""
    if got != want:
        message = f"wrong result: {got!r:.200}, not {want!r:.200}"
        raise SystemExit(message)
