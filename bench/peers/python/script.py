"""The scripted model and its tool, as in the Go package work."""

from collections.abc import Callable, Sequence
from typing import Any, Self

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import StructuredTool

DONE = "done"
SUB_AGENT = "clerk"
SUB_AGENT_CALLS = 10
_FILLER = "abcdefgh" * 127

# A script is given the conversation's length and its last text.
Script = Callable[[int, str], AIMessage]


def record(n: int) -> str:
    """Return the tool's result: 1 KiB, and different for each n."""
    return f"{n:08}{_FILLER}"


def lookup_tool(calls: list[int]) -> StructuredTool:
    """Return the tool, which notes its calls."""

    def lookup(n: int) -> str:
        calls.append(n)
        return record(n)

    return StructuredTool.from_function(lookup, description="Returns record n.")


def lookups(turns: int) -> Script:
    """Ask for one record in each of so many turns."""

    def reply(messages: int, last: str) -> AIMessage:
        turn = messages // 2
        if turn > 0 and last != record(turn - 1):
            return AIMessage(f"turn {turn} was shown {last!r:.60}")
        if turn == turns:
            return AIMessage(DONE)
        call = {"id": f"call-{turn}", "name": "lookup", "args": {"n": turn}}
        return AIMessage("", tool_calls=[call])

    return reply


def delegates(agents: int) -> Script:
    """Start so many sub-agents in one turn."""

    def reply(messages: int, _last: str) -> AIMessage:
        if messages > 1:
            return AIMessage(DONE)
        jobs = ({"subagent_type": SUB_AGENT, "description": f"Job {i}."} for i in range(agents))
        calls = [{"id": f"task-{i}", "name": "task", "args": job} for i, job in enumerate(jobs)]
        return AIMessage("", tool_calls=calls)

    return reply


def transcript(messages: Sequence[BaseMessage]) -> list[object]:
    """Return the tools' results and the answer."""
    return [m.content for m in messages[1:] if not getattr(m, "tool_calls", None)]


class Scripted(BaseChatModel):
    """A script as a chat model."""

    script: Script

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, *_args: Any, **_kwargs: Any) -> Self:
        """Return the model as it is, since the script knows its tools."""
        return self

    def _generate(self, messages: list[BaseMessage], *_args: Any, **_kwargs: Any) -> ChatResult:
        length = len(messages) - (messages[0].type == "system")
        reply = self.script(length, str(messages[-1].content))
        return ChatResult(generations=[ChatGeneration(message=reply)])
