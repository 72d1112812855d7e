"""langgraph-sdk: client.threads.stream()."""

# mypy: allow-untyped-defs, allow-untyped-calls, no-check-untyped-defs

import asyncio
import unittest

from common import APPROVE, KEY, RECALLING, URL, client, release, say, texts, until, was_cut
from langgraph_sdk import get_client


class ThreadStream(unittest.TestCase):
    def setUp(self):
        self.thread = self.enterContext(client.threads.stream(assistant_id="agent"))

    def test_sub_agents(self):
        self.thread.run.start(input=say("delegate red | blue"))
        children = list(self.thread.subgraphs)
        self.assertEqual([child.status for child in children], ["completed", "completed"])
        said = sorted(str(list(child.messages)[-1].text) for child in children)
        self.assertEqual(said, ["You said: blue", "You said: red"])
        self.assertEqual(texts(self.thread.output)[-1], "Done: You said: red and You said: blue")

    def test_reasoning(self):
        self.thread.run.start(input=say("think hard"))
        (reply,) = self.thread.messages
        self.assertEqual((str(reply.reasoning), str(reply.text)), ("Let me see", "You said: think hard"))

    def test_pause_and_resume(self):
        self.thread.run.start(input=say("publish it"))
        until(lambda: self.thread.interrupts)
        self.assertEqual(self.thread.interrupts[0]["value"]["action_requests"][0]["name"], "publish")
        self.thread.run.respond(APPROVE)
        self.assertEqual(texts(self.thread.output)[-1], "Done: published it")

    def test_fork(self):
        self.thread.run.start(input=say("one"))
        *_, first = self.thread.subscribe(["checkpoints"])
        client.runs.wait(self.thread.thread_id, "agent", input=say("two"))
        at = {"configurable": {"checkpoint_id": first["params"]["data"]["id"]}}
        with client.threads.stream(self.thread.thread_id, assistant_id="agent") as again:
            again.run.start(input=say("three"), config=at)
            *_, last = again.subscribe(["values"])
        self.assertEqual(texts(last["params"]["data"]), ["one", "You said: one", "three", "You said: three"])

    def test_failure(self):
        self.thread.run.start(input=say("fail"))
        with self.assertRaisesRegex(RuntimeError, "told to fail"):
            _ = self.thread.output

    def test_reconnects_and_reads_the_store(self):
        async def follow():
            async with (
                get_client(url=URL, api_key=KEY) as remote,
                remote.threads.stream(assistant_id="agent") as thread,
            ):
                await thread.run.start(input=say(f"recall {thread.thread_id}"))
                replies = []
                async for kind, item in thread.interleave_projections(["messages", "tool_calls"]):
                    if kind == "messages":
                        replies.append(item)
                    else:
                        release(item.input["text"])
                return thread.thread_id, [[token async for token in reply.text] for reply in replies]

        thread, tokens = asyncio.run(follow())
        self.assertTrue(was_cut(thread))
        self.assertEqual(["".join(reply) for reply in tokens], [RECALLING, 'Done: {"n":1}'])
