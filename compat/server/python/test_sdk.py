"""langgraph-sdk: the streams of runs, and the routes around them."""

# mypy: allow-untyped-defs, allow-untyped-calls, no-check-untyped-defs

import unittest

from common import APPROVE, RECALLING, client, fresh, release, say, texts, was_cut
from langchain_core.messages import AIMessageChunk, convert_to_messages
from langgraph_sdk.errors import ConflictError, NotFoundError, UnprocessableEntityError


def data_of(parts, event):
    return [part.data for part in parts if part.event == event]


def tokens(parts):
    return [m["content"] for m, _ in data_of(parts, "messages") if m["type"] == "AIMessageChunk" and m["content"]]


class Runs(unittest.TestCase):
    def setUp(self):
        self.thread = client.threads.create()["thread_id"]

    def stream(self, text, **options):
        return client.runs.stream(self.thread, "agent", input=say(text), **options)

    def test_sub_agents_stream_in_their_own_namespaces(self):
        modes = ["values", "updates", "messages-tuple"]
        parts = list(self.stream("delegate red | blue", stream_mode=modes, stream_subgraphs=True))
        self.assertEqual((parts[0].event, parts[-1].event), ("metadata", "end"))
        final = data_of(parts, "values")[-1]
        self.assertEqual(final, client.threads.get_state(self.thread)["values"])
        self.assertEqual(texts(final)[-1], "Done: You said: red and You said: blue")

        said = {}
        for part in parts:
            if part.event.startswith("messages|"):
                self.assertRegex(part.event, r"^messages\|tools:[^|]+$")
                message, metadata = part.data
                if message["type"] == "AIMessageChunk":
                    call = metadata["lc_subagent_tool_call_id"]
                    said[call] = said.get(call, "") + message["content"]
        calls = convert_to_messages(final["messages"])[1].tool_calls
        self.assertEqual(said, {call["id"]: "You said: " + call["args"]["description"] for call in calls})

    def test_chunks_add_up_to_the_saved_message(self):
        for text in ("think hard", "publish it"):
            parts = list(self.stream(text, stream_mode=["messages-tuple", "values"]))
            first, *rest = (AIMessageChunk(**m) for m, _ in data_of(parts, "messages") if m["type"] == "AIMessageChunk")
            whole, saved = first + rest, convert_to_messages(data_of(parts, "values")[-1]["messages"])[-1]
            self.assertEqual((whole.id, whole.text, whole.tool_calls), (saved.id, saved.text, saved.tool_calls))

    def test_a_sub_agent_pauses_and_resumes(self):
        parts = list(self.stream("delegate publish it"))
        (asked,) = data_of(parts, "values")[-1]["__interrupt__"]
        self.assertEqual(asked["value"]["action_requests"][0]["args"], {"text": "it"})
        self.assertEqual(client.threads.get(self.thread)["status"], "interrupted")
        state = client.threads.get_state(self.thread, subgraphs=True)
        self.assertEqual(state["interrupts"], [asked])
        self.assertEqual(texts(state["tasks"][0]["state"]["values"]), ["publish it", ""])

        values = client.runs.wait(self.thread, "agent", command={"resume": {asked["id"]: APPROVE}})
        self.assertEqual(texts(values)[-1], "Done: Done: published it")
        self.assertEqual(client.threads.get(self.thread)["status"], "idle")

    def test_fork(self):
        client.runs.wait(self.thread, "agent", input=say("one"))
        first = client.threads.get_state(self.thread)["checkpoint"]
        client.runs.wait(self.thread, "agent", input=say("two"))
        second = client.threads.get_state(self.thread)["checkpoint"]

        branch = data_of(self.stream("three", checkpoint=first), "values")[-1]
        self.assertEqual(texts(branch), ["one", "You said: one", "three", "You said: three"])
        self.assertEqual(texts(client.threads.get_state(self.thread, second)["values"])[-1], "You said: two")
        history = client.threads.get_history(self.thread, limit=100)
        self.assertEqual(sum(state["parent_checkpoint"] == first for state in history), 2)

        edited = client.threads.update_state(self.thread, say("four"), checkpoint=second, as_node="__start__")
        values = client.runs.wait(self.thread, "agent", checkpoint=edited["checkpoint"])
        self.assertEqual(texts(values)[2:], ["two", "You said: two", "four", "You said: four"])
        copy = client.threads.copy(self.thread)
        self.assertEqual(client.threads.get_state(copy["thread_id"])["values"], values)

    def test_reconnects_without_gaps_or_repeats(self):
        parts = []
        for part in self.stream(f"recall {self.thread}", stream_mode=["messages-tuple", "values", "updates"]):
            parts.append(part)
            if part.event == "updates" and "model" in part.data:
                release(self.thread)
        self.assertTrue(was_cut(self.thread))
        self.assertEqual("".join(tokens(parts)), RECALLING + 'Done: {"n":1}')
        run = parts[0].data["run_id"]
        self.assertEqual(parts, list(client.runs.join_stream(self.thread, run, last_event_id="-1")))

    def test_a_background_run_is_followed_refused_and_cancelled(self):
        run = client.runs.create(self.thread, "agent", input=say(f"recall {fresh()}"), stream_mode="updates")["run_id"]
        events = []
        for part in client.threads.join_stream(self.thread):
            events.append(part.event)
            if part.event == "updates" and "model" in part.data:
                with self.assertRaises(ConflictError):
                    client.runs.create(self.thread, "agent", input=say("hello"), multitask_strategy="reject")
                client.runs.cancel(self.thread, run, wait=True)
            if part.data.get("status") == "run_done":
                break
        self.assertEqual(events[0], "metadata")
        self.assertEqual(client.runs.get(self.thread, run)["status"], "interrupted")

    def test_failures_name_their_cause(self):
        (error,) = data_of(self.stream("fail"), "error")
        self.assertIn("told to fail", error["message"])
        with self.assertRaisesRegex(UnprocessableEntityError, "webhook"):
            client.runs.create(self.thread, "agent", input=say("hello"), webhook="/done")

    def test_stateless_run_in_the_second_stream_format(self):
        parts = client.runs.stream(None, "essay", input={"topic": "tea"}, stream_subgraphs=True, version="v2")
        last = [part for part in parts if part["type"] == "values"][-1]
        self.assertEqual((last["ns"], last["data"]["notes"]), ([], ["on tea"]))
        self.assertEqual(last["interrupts"][0]["value"], "Is tea good?")


class Resources(unittest.TestCase):
    def test_store(self):
        user = fresh()
        client.store.put_item([user, "likes"], "drink", {"name": "tea", "cups": 2})
        client.store.put_item([user, "likes"], "food", {"name": "rice"})
        self.assertEqual(client.store.get_item([user, "likes"], "drink")["value"], {"name": "tea", "cups": 2})
        found = client.store.search_items([user], filter={"name": "rice"})["items"]
        self.assertEqual([item["key"] for item in found], ["food"])
        self.assertEqual(client.store.list_namespaces(prefix=[user])["namespaces"], [[user, "likes"]])
        client.store.delete_item([user, "likes"], "food")
        self.assertEqual([item["key"] for item in client.store.search_items([user])["items"]], ["drink"])

    def test_assistants(self):
        name = fresh()
        assistant = client.assistants.create("essay", name=name, metadata={"tone": "dry"})["assistant_id"]
        self.assertEqual(client.assistants.update(assistant, graph_id="agent")["version"], 2)
        self.assertEqual(texts(client.runs.wait(None, assistant, input=say("hi"))), ["hi", "You said: hi"])
        self.assertEqual([v["version"] for v in client.assistants.get_versions(assistant)], [2, 1])
        self.assertEqual(client.assistants.set_latest(assistant, 1)["graph_id"], "essay")
        self.assertEqual([a["assistant_id"] for a in client.assistants.search(name=name)], [assistant])
        self.assertIn("topic", client.assistants.get_schemas(assistant)["input_schema"]["properties"])
        self.assertEqual(list(client.assistants.get_subgraphs(assistant)), ["review"])
        client.assistants.delete(assistant)
        with self.assertRaises(NotFoundError):
            client.assistants.get(assistant)

    def test_crons(self):
        thread = client.threads.create()["thread_id"]
        cron = client.crons.create_for_thread(thread, "agent", schedule="0 9 1 1 *", input=say("happy new year"))
        self.assertRegex(cron["next_run_date"], r"^\d{4}-01-01T09:00:00")
        client.crons.update(cron["cron_id"], enabled=False)
        self.assertEqual([found["enabled"] for found in client.crons.search(thread_id=thread)], [False])
        client.crons.delete(cron["cron_id"])
        self.assertEqual(client.crons.count(thread_id=thread), 0)
