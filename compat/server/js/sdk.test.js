// The Client of @langchain/langgraph-sdk, without React.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { describe, it } from "node:test";
import { RECALLING, client, collect, release, say, texts, wasCut } from "./common.js";

function open(t, assistantId, id = randomUUID()) {
  const thread = client.threads.stream(id, { assistantId });
  t.after(() => thread.close());
  return thread;
}

/** Returns the events of one run, which act starts. */
async function during(thread, act) {
  const subscription = await thread.subscribe(["values", "checkpoints", "custom", "input", "lifecycle"]);
  const { run_id: run } = await act();
  const events = [];
  // The subscription also replays earlier runs, and pauses after each.
  for (; ; await subscription.waitForResume()) {
    for await (const { method, params } of subscription) {
      if (params.namespace.length > 0) continue;
      const ours = params.data.run_id === run;
      if (ours || events.length > 0) events.push({ method, data: params.data });
      if (ours && params.data.event !== "running") return events;
    }
  }
}

const last = (events, method) => events.findLast((event) => event.method === method).data;

describe("client.threads.stream()", { concurrency: true }, () => {
  it("streams sub-agents", async (t) => {
    const thread = open(t, "agent");
    const children = thread.subagents;
    await thread.run.start({ input: say("delegate red | blue") });
    const said = {};
    for (const child of await collect(children)) said[await child.taskInput] = (await child.output).content;
    assert.deepEqual(said, { red: "You said: red", blue: "You said: blue" });
    assert.equal(texts(await thread.output).at(-1), "Done: You said: red and You said: blue");
  });

  it("pauses, resumes and forks", async (t) => {
    const thread = open(t, "essay");
    const paused = await during(thread, () => thread.run.start({ input: { topic: "tea" } }));
    assert.deepEqual(last(paused, "custom"), { name: "progress", payload: "drafting" });
    const [{ interruptId, namespace, payload }] = thread.interrupts;
    assert.equal(payload, "Is tea good?");

    const resumed = await during(thread, async () => {
      await thread.input.respond({ interrupt_id: interruptId, namespace, response: "yes" });
      return (await client.runs.list(thread.threadId))[0];
    });
    assert.deepEqual(last(resumed, "values").notes, ["on tea", "yes"]);
    assert.equal(last(resumed, "lifecycle").event, "completed");

    const at = last(paused, "checkpoints").id;
    const forked = await during(thread, () => thread.state.fork({ checkpoint_id: at, input: { topic: "rice" } }));
    assert.deepEqual(last(forked, "values").notes, ["on tea", "on rice"]);
    assert.deepEqual((await thread.state.get({ namespace: [], keys: ["topic"] })).values, { topic: "rice" });
  });

  it("reconnects without gaps or repeats, and reads the store", async (t) => {
    const thread = open(t, "agent");
    const { messages } = thread;
    await thread.run.start({ input: say(`recall ${thread.threadId}`) });
    const said = [];
    for await (const message of messages) {
      said.push(await message.text);
      for (const call of await message.toolCalls) await release(call.args.text);
    }
    assert.ok(await wasCut(thread.threadId));
    assert.deepEqual(said, [RECALLING, 'Done: {"n":1}']);
  });
});

describe("the other routes", { concurrency: true }, () => {
  it("streams a run again as it was streamed through a dropped connection", async () => {
    const { thread_id: thread } = await client.threads.create();
    const options = { input: say(`recall ${thread}`), streamMode: ["messages-tuple", "values", "tools"] };
    const parts = [];
    for await (const part of client.runs.stream(thread, "agent", options)) {
      if (parts.push(part) && part.data.event === "on_tool_start") await release(thread);
    }
    assert.ok(await wasCut(thread));
    assert.deepEqual(parts, await collect(client.runs.joinStream(thread, parts[0].data.run_id)));
  });

  it("keeps items in the store", async () => {
    const namespace = [randomUUID(), "likes"];
    await client.store.putItem(namespace, "drink", { name: "tea" });
    assert.deepEqual((await client.store.getItem(namespace, "drink")).value, { name: "tea" });
    assert.deepEqual((await client.store.listNamespaces({ prefix: [namespace[0]] })).namespaces, [namespace]);
    assert.equal((await client.store.searchItems(namespace, { filter: { name: "tea" } })).items.length, 1);
    await client.store.deleteItem(namespace, "drink");
    assert.deepEqual((await client.store.searchItems(namespace)).items, []);
  });

  it("keeps assistants and crons", async () => {
    const { assistant_id: assistantId } = await client.assistants.create({ graphId: "agent", name: "Echo" });
    assert.equal((await client.assistants.update(assistantId, { name: "Parrot" })).version, 2);
    assert.deepEqual(texts(await client.runs.wait(null, assistantId, { input: say("hi") })), ["hi", "You said: hi"]);
    const cron = await client.crons.create(assistantId, { schedule: "0 9 1 1 *", input: say("happy new year") });
    assert.deepEqual((await client.crons.search({ assistantId })).map((found) => found.cron_id), [cron.cron_id]);
    await client.crons.delete(cron.cron_id);
    assert.equal(await client.crons.count({ assistantId }), 0);
    await client.assistants.delete(assistantId);
    await assert.rejects(client.assistants.get(assistantId), { status: 404 });
  });
});
