"""The workloads of LangChain's agent, with its messages in a delta channel."""

# Not every peer is installed where this is linted.
# mypy: disable-error-code="import-not-found"

from contextlib import closing
from typing import Annotated, Any, TypedDict

from langchain.agents import create_agent
from langchain_core.messages import AnyMessage, HumanMessage
from langgraph.channels.delta import DeltaChannel
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph.message import _messages_delta_reducer
from script import DONE, Scripted, lookup_tool, lookups, record, transcript
from trial import SAVED, THREAD, UNSAVED, Trial, connect, expect


class DeltaState(TypedDict):
    """Saves what each step adds; the default saves the whole list every time."""

    messages: Annotated[list[AnyMessage], DeltaChannel(_messages_delta_reducer)]


def _new_agent(turns: int, calls: list[int], saver: SqliteSaver | None) -> Any:
    model = Scripted(script=lookups(turns))
    schema: Any = DeltaState  # merged with the agent's own state, so it need not extend it
    return create_agent(model, [lookup_tool(calls)], state_schema=schema, checkpointer=saver)


def _expect_records(state: dict[str, Any], turns: int) -> None:
    expect(transcript(state["messages"]), [*map(record, range(turns)), DONE])


def _converse(trial: Trial, saver: SqliteSaver | None) -> None:
    calls: list[int] = []
    app = _new_agent(trial.size, calls, saver)
    with trial.timed():
        final = app.invoke({"messages": [HumanMessage("Begin.")]}, **(SAVED if saver else UNSAVED))
    expect(len(calls), trial.size)
    _expect_records(app.get_state(THREAD).values if saver else final, trial.size)


def agent(trial: Trial) -> None:
    """Call a tool in each turn."""
    _converse(trial, None)


def agent_sqlite(trial: Trial) -> None:
    """Call a tool in each turn, syncing each step."""
    with trial.new_saver("agent") as saver:
        _converse(trial, saver)


def load(trial: Trial) -> None:
    """Open the file that agent_sqlite left, and read its thread."""
    with trial.timed():
        connection = connect(trial.path("agent"))
    with closing(connection):
        app = _new_agent(trial.size, [], SqliteSaver(connection))
        with trial.timed():
            state = app.get_state(THREAD).values
    _expect_records(state, trial.size)
