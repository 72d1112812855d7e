"""Runs the evaluation's tasks on deepagents: a job on each line in, an outcome on each line out."""

import asyncio
import json
import sys
from dataclasses import asdict, dataclass
from itertools import takewhile
from typing import Any

import httpx
from deepagents import create_deep_agent
from deepagents.backends import FilesystemBackend
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langchain_core.outputs import ChatGeneration, LLMResult
from langchain_core.runnables import RunnableConfig
from langchain_ollama import ChatOllama
from langgraph.checkpoint.memory import InMemorySaver


@dataclass
class Outcome:
    """How an attempt went, apart from the files that it left."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    summaries: int = 0
    stopped: str = ""
    transcript: str = ""


class OutOfCallsError(Exception):
    """The task's model calls are used up."""


class Meter(BaseCallbackHandler):
    """Counts, limits and writes down model calls, summaries and sub-agents included."""

    raise_error = True
    run_inline = True

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.outcome = Outcome()

    def on_chat_model_start(self, serialized: dict[str, Any], messages: list[list[BaseMessage]], **kwargs: Any) -> None:
        if self.outcome.calls == self.limit:
            raise OutOfCallsError
        self.outcome.calls += 1
        if (kwargs.get("metadata") or {}).get("lc_source") == "summarization":
            self.outcome.summaries += 1
        news = list(takewhile(lambda message: message.type not in ("ai", "system"), reversed(messages[0])))
        self.outcome.transcript += "".join(f"[{message.type}] {message.text}\n" for message in reversed(news))

    def on_llm_end(self, response: LLMResult, **kwargs: Any) -> None:
        generation = response.generations[0][0]
        assert isinstance(generation, ChatGeneration) and isinstance(generation.message, AIMessage)
        reply = generation.message
        if reply.usage_metadata:
            self.outcome.input_tokens += reply.usage_metadata["input_tokens"]
            self.outcome.output_tokens += reply.usage_metadata["output_tokens"]
        self.outcome.transcript += f"[ai] {reply.text}\n"
        self.outcome.transcript += "".join(f"[call] {c['name']} {json.dumps(c['args'])}\n" for c in reply.tool_calls)


async def attempt(model: ChatOllama, job: dict[str, Any]) -> Outcome:
    """Give the job's prompts to a new agent, one after another."""
    agent = create_deep_agent(
        model,
        system_prompt=job["system"],
        backend=FilesystemBackend(job["dir"], virtual_mode=True),
        checkpointer=InMemorySaver(),
    )
    meter = Meter(job["calls"])
    config: RunnableConfig = {"configurable": {"thread_id": "task"}, "callbacks": [meter]}
    try:
        async with asyncio.timeout(job["seconds"]):
            for prompt in job["prompts"]:
                await agent.ainvoke({"messages": [HumanMessage(prompt)]}, config)
    except (ConnectionError, httpx.TransportError):
        raise  # A server that is down is not a result.
    except OutOfCallsError:
        meter.outcome.stopped = "out of calls"
    except TimeoutError:
        meter.outcome.stopped = "out of time"
    except Exception as error:  # noqa: BLE001 - whatever else ends the agent is its result
        meter.outcome.stopped = f"{type(error).__name__}: {error}"
    return meter.outcome


async def serve(name: str, window: int) -> None:
    """Answer jobs until the input ends."""
    # Without the profile, deepagents would wait for 170,000 tokens before it summarized.
    model = ChatOllama(model=name, num_ctx=window, temperature=0, reasoning=False, profile={"max_input_tokens": window})
    print(json.dumps("ready"), flush=True)
    for line in sys.stdin:
        print(json.dumps(asdict(await attempt(model, json.loads(line)))), flush=True)


if __name__ == "__main__":
    asyncio.run(serve(sys.argv[1], int(sys.argv[2])))
