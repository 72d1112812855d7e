// What the page can do to a thread. All of it goes through the server's public routes.

import { call, parse } from "./api.js";
import { app, choices, go, redraw } from "./app.js";
import { touch } from "./query.js";

/** @param {string} thread */
const threadPath = (thread) => `../threads/${encodeURIComponent(thread)}`;

/**
 * Does one action at a time. If it fails, the page says why and keeps what was typed.
 * @param {() => Promise<unknown>} action
 */
export async function act(action) {
  if (app.acting) return;
  Object.assign(app, { acting: true, problem: "" });
  redraw();
  try {
    await action();
    app.dialog = null;
  } catch (error) {
    app.problem = /** @type {Error} */ (error).message;
  }
  app.acting = false;
  touch();
}

/** Parses what the reader typed. @param {string} text */
export function typed(text) {
  try {
    return parse(text);
  } catch (error) {
    throw new Error(`That is not JSON: ${/** @type {Error} */ (error).message}`, { cause: error });
  }
}

/**
 * Starts a run from the open checkpoint, or on a new thread if none is open.
 * @param {string} assistant
 * @param {{input?: unknown, command?: unknown}} body
 */
export async function run(assistant, body) {
  const { checkpoint } = app.place;
  const thread = app.place.thread || newID();
  await call(`${threadPath(thread)}/runs`, {
    ...body,
    assistant_id: assistant,
    checkpoint_id: checkpoint || undefined,
    if_not_exists: app.place.thread ? "reject" : "create",
    multitask_strategy: "reject",
  });
  showLatest({ thread, ns: "" });
}

/** Returns a random UUID. The browser's own function is missing over plain HTTP. */
function newID() {
  const digit = () => (crypto.getRandomValues(new Uint8Array(1))[0] % 16).toString(16);
  return "xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx".replace(/x/g, digit);
}

/** @param {Partial<import("./app.js").Place>} place */
function showLatest(place) {
  choices.delete(`end ${app.place.ns}`);
  choices.delete(`timeline ${app.place.ns}`);
  go({ ...place, checkpoint: "" });
}

/**
 * Saves an update as a new checkpoint. At an earlier checkpoint, that is a fork.
 * @param {unknown} values
 * @param {string} node the one to act as, if any
 */
export async function update(values, node) {
  const { thread, ns, checkpoint } = app.place;
  await call(`${threadPath(thread)}/state`, { values, as_node: node, checkpoint: { checkpoint_ns: ns, checkpoint_id: checkpoint } });
  showLatest({});
}

export const cancel = () => call("../runs/cancel?action=interrupt", { thread_id: app.place.thread, status: "all" });

export async function copy() {
  const { thread_id } = await call(`${threadPath(app.place.thread)}/copy`, {});
  go({ thread: thread_id, ns: "", checkpoint: "" });
}
