"""Plays scenarios on LangGraph: one JSON line in, one line of observations out.

The Go files beside this one define both formats, and interpret a scenario in the
same way for Deepstep.
"""

import hashlib
import json
import logging
import operator
import sys
import threading
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Annotated, Any, TypedDict, cast
from unittest.mock import patch

from langchain_core.runnables import RunnableConfig
from langgraph.channels import EphemeralValue
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_stream_writer
from langgraph.errors import GraphRecursionError, InvalidUpdateError
from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.pregel._loop import PregelLoop
from langgraph.types import Command, Interrupt, Overwrite, Send, StateSnapshot, interrupt

Json = dict[str, Any]
App = CompiledStateGraph[Any, Any, Any, Any]
Namespace = tuple[str, ...]

INTERRUPT = "__interrupt__"
THREAD: RunnableConfig = {"configurable": {"thread_id": "t"}}


class PlannedError(Exception):
    """The failure that a call asked for."""


def digest(*parts: object) -> int:
    text = json.dumps(parts, sort_keys=True, separators=(",", ":"))
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:4]) % 1_000_000


def kind_of(channel: str) -> str:
    return channel.rstrip("0123456789")


def highest(a: int, b: int) -> int:
    return max(a, b)


def schema(channels: Iterable[str]) -> Any:
    kinds = {
        "trail": Annotated[list[str], operator.add],
        "log": Annotated[list[str], operator.add],
        "sum": Annotated[int, operator.add],
        "peak": Annotated[int, highest],
        "flash": Annotated[object, EphemeralValue],
    }
    fields = {name: kinds.get(kind_of(name), object) for name in channels}
    return cast(Any, TypedDict)("State", fields, total=False)


@dataclass(frozen=True)
class Mark:
    """Who a writer is, the digest of what it has seen, and the peak among that."""

    name: str
    seed: int
    peak: int = 0

    def label(self) -> list[str]:
        return [f"{self.name}.{self.seed}"]

    def mix(self, value: object) -> "Mark":
        return replace(self, seed=digest(self.seed, value))

    def value(self, kind: str, overwrite: bool) -> object:
        match kind:
            case "log" if overwrite:
                return Overwrite(self.label())
            case "log" | "trail":
                return self.label()
            case "sum":
                return self.seed % 10
            case "peak":
                return self.peak + 1
        return self.seed if self.seed % 7 else None

    def writes(self, channels: Iterable[str], overwrite: bool = False) -> Json:
        return {name: self.value(kind_of(name), overwrite) for name in channels}


@dataclass
class Ticket:
    hand_over: bool
    namespace: Namespace = ()
    released: threading.Event = field(default_factory=threading.Event)

    def wait(self) -> None:
        get_stream_writer()(self)
        if not self.released.wait(10):
            raise TimeoutError("a task waited in vain for the others to end")


class Gate:
    """Holds failures and hand-overs until all else has ended; see gate.go."""

    def __init__(self) -> None:
        self.open: Counter[Namespace] = Counter()
        self.held: list[Ticket] = []

    def follow(self, namespace: Namespace, mode: str, data: Any) -> None:
        if mode == "tasks":
            self.open[namespace] += -1 if "result" in data else 1
        elif mode == "updates" and "__metadata__" in data:
            self.open[namespace] -= 1  # a saved result has a start but no end
        elif isinstance(data, Ticket):
            data.namespace = namespace
            self.held.append(data)
        leaves = 1 + sum(tasks - 1 for tasks in self.open.values() if tasks > 0)
        if self.held and len(self.held) == leaves:
            self.release()

    def release(self) -> None:
        going = self.held
        if hand_overs := [t for t in self.held if t.hand_over]:
            going = [max(hand_overs, key=lambda t: len(t.namespace))]
            self.open[going[0].namespace] -= 1  # nor has a hand-over an end
        self.held = [t for t in self.held if t not in going]
        for ticket in going:
            ticket.released.set()


class Player:
    """Builds a scenario's graph, and makes its calls."""

    def __init__(self, plan: Json) -> None:
        self.current: Json = {}
        self.runs: list[str] = []
        self.head: StateSnapshot | None = None
        self.saver = InMemorySaver()
        self.configs: list[RunnableConfig] = []
        self.app = self.build(plan)

    def build(self, plan: Json) -> App:
        state = schema(plan["channels"])
        inputs = schema(name for name in plan["channels"] if name != "trail")
        graph: StateGraph[Any, Any, Any, Any] = StateGraph(state, input_schema=inputs)
        children = {n["name"]: self.build(n["child"]) for n in plan["nodes"] if "child" in n}
        for node in plan["nodes"]:
            child = children.get(node["name"])
            body: Any = partial(self.node, plan, node, child)
            if child and "calls" not in node:
                body = child
            graph.add_node(node["name"], body, defer=node.get("deferred", False))
        routers = [(START, plan.get("entry"))] + [(n["name"], n.get("router")) for n in plan["nodes"]]
        for source, choices in routers:
            if choices:
                graph.add_conditional_edges(source, partial(self.router, plan, source, choices))
        for source, target in plan["edges"]:
            graph.add_edge(source, target)
        for join in plan.get("joins", []):
            graph.add_edge(join["sources"], join["target"])

        retention = {"thread": True, "none": False}.get(plan.get("retention", ""))
        app = graph.compile(
            checkpointer=retention if plan["depth"] else self.saver,
            interrupt_before=plan.get("before"),
            interrupt_after=plan.get("after"),
        )
        # LangGraph finds called graphs by reading a node's source, which a partial hides.
        for name, child in children.items():
            if child.checkpointer is not False:
                app.nodes[name].subgraphs = [child]
        return app

    def look(self, what: str, reads: list[str], name: str, state: Json) -> Mark:
        sent = state["peak"] < 0
        seen = state if sent else {channel: state.get(channel) for channel in reads}
        mark = Mark(name, digest(name, seen), abs(state["peak"]))
        self.runs.append(f"{what} {name} {mark.seed}")
        return mark

    def node(self, plan: Json, node: Json, child: App | None, state: Json) -> Any:
        mark = self.look("node", plan["channels"], node["name"], state)
        if node.get("emits"):
            get_stream_writer()(mark.label()[0])
        for _ in range(node.get("asks", 0)):
            mark = mark.mix(interrupt(f"{mark.name}?{mark.seed}"))
        for _ in range(node.get("calls", 0)):
            assert child
            # An unsaved subgraph crashes if it inherits "sync".
            settings: Json = {"durability": "async"} if child.checkpointer is False else {}
            got = cast(Json, child.invoke(mark.writes([f"log{plan['depth'] + 1}"]), **settings))
            mark = mark.mix({name: value for name, value in got.items() if kind_of(name) != "flash"})

        if mark.name in self.current.get("fail", []):
            Ticket(hand_over=False).wait()
            raise PlannedError
        if "parent" in node and mark.seed % 3:
            Ticket(hand_over=True).wait()
            writes = mark.writes(["trail", "peak", f"log{plan['depth'] - 1}"])
            return Command(graph=Command.PARENT, update=writes, goto=node["parent"].get("nodes", []))
        writes = mark.writes(node.get("writes", []), node.get("overwrites", False))
        if "goto" in node:
            return Command(update=writes, goto=self.choose(node["goto"], mark))
        return writes

    def router(self, plan: Json, source: str, choices: list[Json], state: Json) -> Any:
        own = [n.get("writes", []) for n in plan["nodes"] if n["name"] == source and "child" not in n]
        written = own[0] if own and self.current["kind"] != "update" else []
        reads = [name for name in plan["channels"] if kind_of(name) != "flash" or name in written]
        return self.choose(choices, self.look("router", reads, source, state))

    def choose(self, choices: list[Json], mark: Mark) -> list[str | Send]:
        route = choices[mark.seed % len(choices)]
        if route.get("back") and mark.peak >= self.current["laps"]:
            return []
        sends = [
            Send(to, {"trail": Mark(mark.name, mark.seed + i).label(), "peak": -mark.peak - 1})
            for i, to in enumerate(route.get("sends", []))
        ]
        return [*route.get("nodes", []), *sends]

    def play(self, call: Json) -> Json:
        self.current, self.runs = call, []
        seen: Json = {"runs": self.runs}
        try:
            with keep_finished_tasks() if call.get("mend") else nullcontext():
                self.make(call, seen)
        except Exception as error:  # noqa: BLE001 - any error is an observation
            seen["error"] = classify(error)
        try:
            self.head = self.app.get_state(THREAD, subgraphs=True)
            seen["state"] = self.snapshot(self.head)
        except InvalidUpdateError:
            pass  # the head is unreadable after a conflict
        seen["history"] = self.history()
        return seen

    def make(self, call: Json, seen: Json) -> None:
        config = self.address(call)
        writes = Mark("caller", call["seed"]).writes(call.get("writes", [])) or None
        if call["kind"] == "update":
            self.app.update_state(config, writes, as_node=call.get("as"))
            return
        given = writes if call["kind"] == "input" else self.command(call, writes)
        # A thread for every task, so that none is still queued when another fails.
        config = {**config, "recursion_limit": call.get("limit", 1000), "max_concurrency": 1000}
        settings: Json = {
            "interrupt_before": call.get("before"),
            "interrupt_after": call.get("after"),
            "durability": "sync",
        }
        if not call.get("stream"):
            values = cast(Json, self.app.invoke(given, config, **settings))
            seen["result"] = {"questions": questions_of(values.pop(INTERRUPT, [])), "values": values}
            return
        settings["stream_mode"] = ["values", "updates", "custom", "tasks", "checkpoints"]
        gate, seen["events"] = Gate(), []
        for part in self.app.stream(given, config, subgraphs=True, **settings):
            namespace, mode, data = cast(tuple[Namespace, str, Any], part)
            gate.follow(namespace, mode, data)
            seen["events"] += ({"ns": namespace, "mode": mode, **e} for e in events_of(mode, data))

    def address(self, call: Json) -> RunnableConfig:
        at: int = call.get("at", 0)
        if 0 < at <= len(self.configs):
            return self.configs[at - 1]
        for task in self.head.tasks if self.head else ():
            if task.name == call.get("inside") and isinstance(task.state, StateSnapshot):
                return task.state.config
        return THREAD

    def command(self, call: Json, writes: Json | None) -> Command[Any] | None:
        answers = call.get("answers", {})
        pending = self.head.interrupts if self.head else ()
        resume: Any = {i.id: answers[i.value] for i in pending if i.value in answers} or None
        if call.get("bare"):
            (resume,) = answers.values()
        if resume is None and writes is None:
            return None
        return Command(resume=resume, update=writes, goto=call.get("goto", ()))

    def snapshot(self, state: StateSnapshot) -> Json | None:
        if not state.metadata:
            return None
        # A task's result does not tell one that wrote nothing from one that was only answered.
        saved = self.saver.get_tuple(state.config)
        writes = (saved.pending_writes if saved else None) or []
        done = {task for task, channel, _ in writes if channel not in (INTERRUPT, "__error__", "__resume__")}
        answered = {task for task, channel, _ in writes if channel == "__resume__"}
        tasks = [
            {
                "name": t.name,
                "done": t.id in done,
                "answered": t.id in answered,
                "failed": t.error is not None,
                "questions": questions_of(t.interrupts),
                "child": self.snapshot(t.state) if isinstance(t.state, StateSnapshot) else None,
            }
            for t in state.tasks
        ]
        return {"step": state.metadata["step"], "values": state.values, "next": state.next, "tasks": tasks}

    def history(self) -> list[Json]:
        saved = list(self.app.get_state_history(THREAD))[::-1]
        self.configs = [s.config for s in saved]
        places = {checkpoint_id(config): i + 1 for i, config in enumerate(self.configs)}
        return [
            {
                "step": (s.metadata or {}).get("step"),
                "source": (s.metadata or {}).get("source"),
                "parent": places.get(checkpoint_id(s.parent_config)),
                "values": s.values,
                "next": s.next,
            }
            for s in saved
        ]


def keep_finished_tasks() -> AbstractContextManager[object]:
    """Stops a subgraph from taking its parent's `checkpoint_id: None` for a replay."""
    start = PregelLoop.__init__

    def mended(loop: PregelLoop, *args: Any, **kwargs: Any) -> None:
        start(loop, *args, **kwargs)
        loop.is_replaying = kwargs["config"]["configurable"].get("checkpoint_id") is not None

    return patch.object(PregelLoop, "__init__", mended)


def checkpoint_id(config: RunnableConfig | None) -> object:
    return config and config["configurable"]["checkpoint_id"]


def classify(error: Exception) -> str:
    match error:
        case PlannedError():
            return "failure"
        case GraphRecursionError():
            return "recursion"
        case InvalidUpdateError() if "only one" in str(error):
            return "conflict"
        case InvalidUpdateError() if "Ambiguous" in str(error):
            return "ambiguous"
    return repr(error)


def questions_of(interrupts: Iterable[Interrupt]) -> list[str]:
    return [i.value for i in interrupts]


def events_of(mode: str, data: Any) -> Iterator[Json]:
    match mode:
        case "checkpoints":
            yield {"mode": "step"}
        case "custom" if isinstance(data, str):
            yield {"data": data}
        case "values":
            values = dict(data)
            yield {"questions": questions_of(values.pop(INTERRUPT, [])), "data": values}
        case "updates":
            for node, writes in data.items():
                if node == INTERRUPT:
                    yield {"node": node, "questions": questions_of(writes)}
                elif node != "__metadata__":
                    yield {"node": node, "data": writes, "cached": "__metadata__" in data}


def encode_overwrite(value: Overwrite) -> Json:
    return {"__overwrite__": value.value}


def main() -> None:
    warnings.filterwarnings("ignore", "`durability` has no effect")
    logging.getLogger("concurrent.futures").disabled = True  # it reports each planned failure
    for line in sys.stdin:
        scenario = json.loads(line)
        player = Player(scenario["graph"])
        trace = [player.play(call) for call in scenario["calls"]]
        print(json.dumps(trace, default=encode_overwrite), flush=True)


if __name__ == "__main__":
    main()
