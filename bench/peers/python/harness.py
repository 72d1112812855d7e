"""The workloads of Deep Agents, which uses the delta channel by default."""

# Not every peer is installed where this is linted.
# mypy: disable-error-code="import-not-found"

import script
from deepagents import create_deep_agent
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.sqlite import SqliteSaver
from trial import SAVED, THREAD, UNSAVED, Trial, expect


def _delegate(trial: Trial, saver: SqliteSaver | None) -> None:
    calls: list[int] = []
    app = create_deep_agent(
        model=script.Scripted(script=script.delegates(trial.size)),
        subagents=[
            {
                "name": script.SUB_AGENT,
                "description": "Looks up records.",
                "system_prompt": "",
                "model": script.Scripted(script=script.lookups(script.SUB_AGENT_CALLS)),
                "tools": [script.lookup_tool(calls)],
            }
        ],
        checkpointer=saver,
    )
    with trial.timed():
        final = app.invoke({"messages": [HumanMessage("Begin.")]}, **(SAVED if saver else UNSAVED))
    state = app.get_state(THREAD).values if saver else final
    expect(script.transcript(state["messages"]), [script.DONE] * (trial.size + 1))
    expect(len(calls), trial.size * script.SUB_AGENT_CALLS)


def deep(trial: Trial) -> None:
    """Run sub-agents in parallel."""
    _delegate(trial, None)


def deep_sqlite(trial: Trial) -> None:
    """Run sub-agents in parallel, syncing each step."""
    with trial.new_saver("deep") as saver:
        _delegate(trial, saver)
