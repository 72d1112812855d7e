"""LangGraph's RemoteGraph, alone and as a node of a Python graph."""

# mypy: allow-untyped-defs, allow-untyped-calls, no-check-untyped-defs

import unittest
from typing import TypedDict

from common import APPROVE, KEY, RECALLING, URL, fresh, release, say, texts, was_cut
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import MessagesState, StateGraph
from langgraph.pregel.remote import RemoteException, RemoteGraph
from langgraph.types import Command

agent = RemoteGraph("agent", url=URL, api_key=KEY)
essay = RemoteGraph("essay", url=URL, api_key=KEY)


class Essay(TypedDict):
    topic: str
    notes: list[str]


def around(remote, state):
    return StateGraph(state).add_node("remote", remote).set_entry_point("remote").compile(InMemorySaver())


class Remote(unittest.TestCase):
    def setUp(self):
        self.thread = fresh()
        self.config = {"configurable": {"thread_id": self.thread}}

    def test_a_sub_agent_streams_pauses_and_resumes(self):
        updates = list(agent.stream(say("delegate publish it"), self.config, subgraphs=True))
        ((namespace,),) = {namespace for namespace, _ in updates if namespace}
        state = agent.get_state(self.config, subgraphs=True)
        (task,) = state.tasks
        self.assertEqual(namespace, f"tools:{task.id}")
        self.assertEqual(texts(task.state.values), ["publish it", ""])
        self.assertEqual(updates[-1][1]["__interrupt__"][0]["id"], task.interrupts[0].id)
        self.assertEqual(texts(agent.invoke(Command(resume=APPROVE), self.config))[-1], "Done: Done: published it")

    def test_fork(self):
        essay.invoke({"topic": "tea"}, self.config)
        self.assertEqual(essay.invoke(Command(resume="yes"), self.config)["notes"], ["on tea", "yes"])
        before = next(state for state in essay.get_state_history(self.config) if state.next == ("draft",))
        essay.update_state(before.config, {"topic": "rice"})
        self.assertEqual(essay.invoke(None, self.config)["__interrupt__"][0]["value"], "Is rice good?")
        self.assertEqual(essay.invoke(Command(resume="no"), self.config)["notes"], ["on rice", "no"])

    def test_reconnects_and_reads_the_store(self):
        said = ""
        for message, _ in agent.stream(say(f"recall {self.thread}"), self.config, stream_mode="messages"):
            if message["type"] == "AIMessageChunk":
                said += message["content"]
                if message["tool_calls"]:
                    release(self.thread)
        self.assertTrue(was_cut(self.thread))
        self.assertEqual(said, RECALLING + 'Done: {"n":1}')

    def test_as_a_node_with_message_objects(self):
        parent = around(agent, MessagesState)
        parent.invoke({"messages": [HumanMessage("delegate one")]}, self.config)
        messages = parent.invoke({"messages": [HumanMessage("two")]}, self.config)["messages"]
        self.assertEqual([m.type for m in messages], ["human", "ai", "tool", "ai", "human", "ai"])
        self.assertEqual(messages[-1].text, "You said: two")

    def test_as_a_node_that_pauses(self):
        (asked,) = around(essay, Essay).invoke({"topic": "tea"}, self.config)["__interrupt__"]
        self.assertEqual(asked.value, "Is tea good?")

    def test_drawing(self):
        edges = {(edge.source, edge.target) for edge in essay.get_graph(xray=True).edges}
        self.assertLessEqual({("__start__", "draft"), ("review:__start__", "review:ask")}, edges)

    def test_failure(self):
        with self.assertRaisesRegex(RemoteException, "told to fail"):
            agent.invoke(say("fail"))

    def test_resumes_over_the_thread_stream(self):
        essay.invoke({"topic": "tea"}, self.config)
        with essay.stream_events(Command(resume="yes"), self.config, version="v3") as run:
            self.assertEqual(run.output["notes"], ["on tea", "yes"])
