"""The workloads that need only LangGraph."""

import operator
from typing import Annotated, Any, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import Send
from trial import SAVED, THREAD, UNSAVED, Trial, expect


class Counter(TypedDict):
    """The state of a loop or a chain."""

    count: int


class Collector(TypedDict):
    """The state of a fan-out."""

    squares: Annotated[list[int], operator.add]


def _increment(state: Counter) -> Counter:
    return {"count": state["count"] + 1}


def _new_loop(steps: int) -> Any:
    graph = StateGraph(Counter).add_node("tick", _increment).add_edge(START, "tick")
    return graph.add_conditional_edges("tick", lambda state: "tick" if state["count"] < steps else END)


def _new_chain(nodes: int) -> Any:
    graph = StateGraph(Counter)
    previous = START
    for i in range(nodes):
        graph.add_node(f"n{i}", _increment).add_edge(previous, f"n{i}")
        previous = f"n{i}"
    return graph.add_edge(previous, END).compile()


def _time_counter(trial: Trial, app: Any, options: dict[str, Any]) -> None:
    with trial.timed():
        final = app.invoke({"count": 0}, **options)
    expect(final["count"], trial.size)


def loop(trial: Trial) -> None:
    """Repeat one node."""
    _time_counter(trial, _new_loop(trial.size).compile(), UNSAVED)


def loop_sqlite(trial: Trial) -> None:
    """Repeat one node, syncing each step."""
    with trial.new_saver("loop") as saver:
        app = _new_loop(trial.size).compile(checkpointer=saver)
        _time_counter(trial, app, SAVED)
        expect(app.get_state(THREAD).values["count"], trial.size)


def chain(trial: Trial) -> None:
    """Run nodes one after another."""
    _time_counter(trial, _new_chain(trial.size), UNSAVED)


def compile_chain(trial: Trial) -> None:
    """Build and compile a chain."""
    with trial.timed():
        app = _new_chain(trial.size)
    expect(app.invoke({"count": 0}, **UNSAVED)["count"], trial.size)


def fan_out(trial: Trial) -> None:
    """Send numbers to a node that squares them."""

    def square(state: Counter) -> Collector:
        return {"squares": [state["count"] ** 2]}

    graph = StateGraph(Collector).add_node("square", square)
    graph.add_conditional_edges(START, lambda _: [Send("square", {"count": n}) for n in range(trial.size)])
    app = graph.compile()
    with trial.timed():
        final = app.invoke({"squares": []}, **UNSAVED)
    expect(final["squares"], [n * n for n in range(trial.size)])
