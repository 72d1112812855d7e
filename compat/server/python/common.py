"""What the checks share. The server's model is scripted: see compat/server/graphs."""

import atexit
import faulthandler
import os
import time
import uuid
from collections.abc import Callable
from typing import Any

import httpx
from langgraph_sdk import get_sync_client

URL = os.environ["DEEPSTEP_URL"]
KEY = os.environ.get("DEEPSTEP_API_KEY")
APPROVE = {"decisions": [{"type": "approve"}]}
RECALLING = "One two SNIP three four"

client = get_sync_client(url=URL, api_key=KEY)
atexit.register(client.close)

# A client that misses an event waits for ever. This shows where.
faulthandler.dump_traceback_later(600, exit=True)


def fresh() -> str:
    return str(uuid.uuid4())


def say(text: str) -> dict[str, Any]:
    return {"messages": [{"role": "user", "content": text}]}


def texts(values: Any) -> list[Any]:
    return [message["content"] for message in values["messages"]]


def release(key: str) -> None:
    """Lets a run that was told "recall KEY" go on, to say 'Done: {"n":1}'."""
    client.store.put_item(["notes"], key, {"n": 1})


def was_cut(thread: str) -> bool:
    """Tells whether the proxy has dropped one of the thread's connections."""
    return httpx.get(f"{URL}/cuts/{thread}").json() is True


def until(condition: Callable[[], object]) -> None:
    """Waits for something that a client gives no signal of."""
    while not condition():
        time.sleep(0.01)
