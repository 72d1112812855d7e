// Follows the open thread's runs: the replies being written, and when to read again.

import { pathOf, request } from "./api.js";
import { redraw } from "./app.js";
import { touch } from "./query.js";

/** @typedef {{id: string, text: string, thinking: string, settled?: number}} Draft */

export const live = {
  /** By namespace. @type {Map<string, {cause: string, drafts: Draft[], budget?: Budget}>} */
  scopes: new Map(),
  /** How the last run ended. @type {News["outcome"]} */
  outcome: null,
};

let following = "";
let stop = new AbortController();

/** @param {string} thread the open one, or none to stop following */
export function follow(thread) {
  if (thread === following) return;
  following = thread;
  stop.abort();
  stop = new AbortController();
  Object.assign(live, { scopes: new Map(), outcome: null });
  if (thread) listen(pathOf("live"), stop.signal);
}

/** @param {string} path @param {AbortSignal} signal */
async function listen(path, signal) {
  while (!signal.aborted) {
    try {
      const { body } = await request(path, undefined, signal);
      const reader = /** @type {ReadableStream} */ (body).pipeThrough(new TextDecoderStream()).getReader();
      for (let rest = "", next; !(next = await reader.read()).done && !signal.aborted; ) {
        const lines = next.value.split("\n");
        lines[0] = rest + lines[0];
        rest = lines.pop() ?? "";
        for (const line of lines) if (line.startsWith("data: ")) take(JSON.parse(line.slice(6)));
      }
    } catch {
      // The list of threads says when the server is away.
    }
    await new Promise((resolve) => setTimeout(resolve, 2000));
  }
}

/** The namespaces to read again, and whether that is all of them. @type {Set<string>} */
const stale = new Set();
let allStale = false;
let resting = false;

/** @param {News} news */
function take(news) {
  if (news.started) live.scopes.clear();
  if (news.started || news.outcome) live.outcome = news.outcome;
  for (const [ns, update] of Object.entries(news.scopes)) {
    // A new sub-agent has to be found in its parent.
    allStale ||= news.outcome !== null || !live.scopes.has(ns);
    const scope = live.scopes.get(ns) ?? { cause: update.cause, drafts: [] };
    live.scopes.set(ns, scope);
    scope.budget = update.budget ?? scope.budget;
    if (update.saved) stale.add(ns);
    if (update.settled) scope.drafts = scope.drafts.filter((draft) => !draft.settled).map((draft) => ({ ...draft, settled: Infinity }));
    for (const { id, text = [], thinking = [] } of update.drafts ?? []) {
      let draft = scope.drafts.find((other) => other.id === id);
      if (!draft) scope.drafts.push((draft = { id, text: "", thinking: "" }));
      draft.text += text.join("");
      draft.thinking += thinking.join("");
    }
  }
  refresh();
  redraw();
}

/** Has what is stale read again, a few times a second at most. */
function refresh() {
  if (resting || (!allStale && stale.size === 0)) return;
  if (allStale) touch();
  for (const ns of stale) {
    const version = touch(ns);
    for (const draft of live.scopes.get(ns)?.drafts ?? []) if (draft.settled === Infinity) draft.settled = version;
  }
  stale.clear();
  allStale = false;
  resting = true;
  setTimeout(() => {
    resting = false;
    refresh();
  }, 200);
}

/** Returns the namespaces of the sub-agents that a call is running. @param {string} parent @param {string} call */
export function startedBy(parent, call) {
  return [...live.scopes].flatMap(([ns, { cause }]) => (cause === call && ns !== parent && ns.startsWith(parent) ? ns : []));
}

/**
 * Returns the replies that a state does not hold yet. One stays until the state after its
 * step has been read, so that it does not blink out first.
 * @param {string} ns
 * @param {Message[]} messages
 * @param {number} version the state's
 */
export function draftsOf(ns, messages, version) {
  const drafts = live.scopes.get(ns)?.drafts ?? [];
  return drafts.filter((draft) => version < (draft.settled ?? Infinity) && !messages.some((message) => message.id === draft.id));
}
