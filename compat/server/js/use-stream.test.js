// useStream of @langchain/langgraph-sdk/react, which reads the streams of runs.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { describe, it } from "node:test";
import { useStream } from "@langchain/langgraph-sdk/react";
import { APPROVE, RECALLING, connection, release, say, wasCut } from "./common.js";
import { assertOnlyGrew, line, mount, transcript } from "./page.js";

function open(t, options = {}) {
  const page = mount(
    t,
    () =>
      useStream({
        ...connection,
        assistantId: "agent",
        filterSubagentMessages: true,
        onThreadId: (id) => (page.thread = id),
        ...options,
      }),
    (stream) => [
      transcript(stream.messages),
      [...stream.subagents.values()].map((child) => {
        const name = child.toolCall.args.description;
        return [line(`${name} is ${child.status}`, name), transcript(child.messages.slice(-1), `${name} > `)];
      }),
    ],
  );
  return page;
}

describe("useStream of @langchain/langgraph-sdk", { concurrency: true }, () => {
  it("shows each sub-agent apart, also after a reload", async (t) => {
    const page = open(t, { fetchStateHistory: true });
    await page.shows("ready");
    await page.stream.submit(say("delegate red | blue"), { streamSubgraphs: true });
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
    await open(t, { fetchStateHistory: true, threadId: page.thread }).shows(...lines);
  });

  it("pauses, and resumes from another page", async (t) => {
    const page = open(t);
    await page.shows("ready");
    await page.stream.submit(say("publish it"));
    await page.shows("human: publish it", "approve it?", "ready");

    const other = open(t, { threadId: page.thread });
    await other.shows("human: publish it", "approve it?", "ready");
    await other.stream.submit(null, { command: { resume: APPROVE } });
    await other.shows("human: publish it", "tool: published it", "ai: Done: published it", "ready");
  });

  it("forks at an edited message, and switches between the branches", async (t) => {
    const page = open(t, { fetchStateHistory: { limit: 100 } });
    const first = ["human: one", "ai: You said: one"];
    await page.shows("ready");
    await page.stream.submit(say("one"));
    await page.shows(...first, "ready");
    await page.stream.submit(say("two"));
    await page.shows(...first, "human: two", "ai: You said: two", "ready");

    const about = () => page.stream.getMessagesMetadata(page.stream.messages[2]);
    await page.stream.submit(say("three"), { checkpoint: about().firstSeenState.parent_checkpoint });
    await page.shows(...first, "human: three", "ai: You said: three", "ready");
    const { branch, branchOptions } = about();
    assert.equal(branchOptions.length, 2);
    page.stream.setBranch(branchOptions.find((other) => other !== branch));
    await page.shows(...first, "human: two", "ai: You said: two", "ready");
  });

  it("outlasts a dropped connection and a reload, and reads the store", async (t) => {
    const key = randomUUID();
    const waiting = [`human: recall ${key}`, `ai: ${RECALLING}`];
    const page = open(t, { reconnectOnMount: true });
    await page.shows("ready");
    const submitted = page.stream.submit(say(`recall ${key}`));
    await page.shows(...waiting, "busy");
    assert.ok(await wasCut(page.thread));

    const reloaded = open(t, { reconnectOnMount: true, threadId: page.thread });
    await reloaded.shows(...waiting, "busy");
    await release(key);
    await submitted;
    for (const each of [page, reloaded]) {
      await each.shows(...waiting, 'tool: {"n":1}', 'ai: Done: {"n":1}', "ready");
      assertOnlyGrew(each, RECALLING, 'Done: {"n":1}');
    }
  });
});
