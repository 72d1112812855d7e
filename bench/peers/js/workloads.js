import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";

import { Annotation, END, START, StateGraph } from "@langchain/langgraph";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import { createDeepAgent } from "deepagents";

import * as script from "./script.js";

/**
 * Prepares a job. Only run is timed; check throws if the result is wrong.
 * @typedef {(size: number, dir: string) => Promise<{run: () => Promise<void>, check: () => Promise<void>}>} Workload
 */

const recursionLimit = 100_000;

/** @type {Workload} */
export async function loop(steps) {
  /** @param {{count: number}} state */
  const tick = ({ count }) => ({ count: count + 1 });
  /** @param {{count: number}} state */
  const again = ({ count }) => (count < steps ? "tick" : END);
  const app = new StateGraph(Annotation.Root({ count: Annotation() }))
    .addNode("tick", tick)
    .addEdge(START, "tick")
    .addConditionalEdges("tick", again)
    .compile();
  let count = 0;
  return {
    async run() {
      ({ count } = await app.invoke({ count }, { recursionLimit }));
    },
    async check() {
      assert.equal(count, steps);
    },
  };
}

/** @type {Workload} */
export const deep = (agents) => delegate(agents);

/** @type {Workload} */
export async function deepSqlite(agents, dir) {
  const path = join(dir, "deep.db");
  for (const suffix of ["", "-wal", "-shm"]) {
    rmSync(path + suffix, { force: true });
  }
  const saver = SqliteSaver.fromConnString(path);
  await saver.getTuple({ configurable: { thread_id: "none" } }); // makes the tables
  // Each commit is synced, as in Deepstep, whatever this build's default is.
  saver.db.pragma("synchronous = FULL");
  return delegate(agents, saver);
}

/**
 * @param {number} agents
 * @param {InstanceType<typeof SqliteSaver>} [checkpointer]
 */
async function delegate(agents, checkpointer) {
  /** @type {number[]} */
  const calls = [];
  const app = createDeepAgent({
    model: new script.Scripted(script.delegates(agents)),
    subagents: [
      {
        name: script.subAgent,
        description: "Looks up records.",
        systemPrompt: "",
        model: new script.Scripted(script.lookups(script.subAgentCalls)),
        tools: [script.lookupTool(calls)],
      },
    ],
    checkpointer,
  });
  const saved = checkpointer && { configurable: { thread_id: "bench" }, durability: "sync" };
  /** @type {{text: string}[]} */
  let messages = [];
  return {
    async run() {
      ({ messages } = await app.invoke({ messages: [{ role: "user", content: "Begin." }] }, { recursionLimit, ...saved }));
    },
    async check() {
      if (checkpointer) {
        ({ messages } = (await app.graph.getState(saved)).values);
        checkpointer.db.close();
      }
      const afterTheCalls = messages.slice(2).map((message) => message.text);
      assert.deepEqual(afterTheCalls, Array(agents + 1).fill(script.done));
      assert.equal(calls.length, agents * script.subAgentCalls);
    },
  };
}
