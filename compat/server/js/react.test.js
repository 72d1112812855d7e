// useStream of @langchain/react, which reads the thread's stream.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { describe, it } from "node:test";
import { useMessages, useStream } from "@langchain/react";
import { createElement } from "react";
import { APPROVE, RECALLING, client, connection, release, say, wasCut } from "./common.js";
import { assertOnlyGrew, line, mount, transcript } from "./page.js";

function Subagent({ stream, child }) {
  const name = child.taskInput;
  return [line(`${name} is ${child.status}`, name), transcript(useMessages(stream, child).slice(-1), `${name} > `)];
}

const open = (t, threadId) =>
  mount(
    t,
    () => useStream({ ...connection, assistantId: "agent", threadId }),
    (stream) => [
      transcript(stream.messages),
      [...stream.subagents.values()].map((child) => createElement(Subagent, { key: child.id, stream, child })),
    ],
  );

describe("useStream of @langchain/react", { concurrency: true }, () => {
  it("shows each sub-agent apart, also after a reload", async (t) => {
    const page = open(t);
    await page.shows("ready");
    await page.stream.submit(say("delegate red | blue"));
    const lines = [
      "human: delegate red | blue",
      "tool: You said: red",
      "tool: You said: blue",
      "ai: Done: You said: red and You said: blue",
      "red is complete",
      "red > ai: You said: red",
      "blue is complete",
      "blue > ai: You said: blue",
      "ready",
    ];
    await page.shows(...lines);
    await open(t, page.stream.threadId).shows(...lines);
  });

  it("pauses, and resumes from another page", async (t) => {
    const page = open(t);
    await page.shows("ready");
    await page.stream.submit(say("publish it"));
    await page.shows("human: publish it", "approve it?", "ready");

    const other = open(t, page.stream.threadId);
    await other.shows("human: publish it", "approve it?", "ready");
    await other.stream.respond(APPROVE, { interruptId: other.stream.interrupt.id });
    await other.shows("human: publish it", "tool: published it", "ai: Done: published it", "ready");
  });

  it("forks", async (t) => {
    const page = open(t);
    const first = ["human: one", "ai: You said: one"];
    await page.shows("ready");
    await page.stream.submit(say("one"));
    await page.shows(...first, "ready");
    const { checkpoint } = await client.threads.getState(page.stream.threadId);
    await page.stream.submit(say("two"));
    await page.shows(...first, "human: two", "ai: You said: two", "ready");
    await page.stream.submit(say("three"), { forkFrom: checkpoint.checkpoint_id });
    await page.shows(...first, "human: three", "ai: You said: three", "ready");
  });

  it("outlasts a dropped connection and a reload, and reads the store", async (t) => {
    const key = randomUUID();
    const waiting = [`human: recall ${key}`, `ai: ${RECALLING}`];
    const page = open(t);
    await page.shows("ready");
    const submitted = page.stream.submit(say(`recall ${key}`));
    await page.shows(...waiting, "busy");
    assert.ok(await wasCut(page.stream.threadId));

    const reloaded = open(t, page.stream.threadId);
    await reloaded.shows(...waiting, "busy");
    await release(key);
    await submitted;
    for (const each of [page, reloaded]) {
      await each.shows(...waiting, 'tool: {"n":1}', 'ai: Done: {"n":1}', "ready");
      assertOnlyGrew(each, RECALLING, 'Done: {"n":1}');
    }
  });
});
