// A namespace's messages, with each call's result under it and its sub-agents inside.

import { choices, choose, href } from "./app.js";
import { editMessage } from "./dialogs.js";
import { h } from "./dom.js";
import { draftsOf, startedBy } from "./live.js";
import { argumentList, button, count, disclosure, failure, icon, note, visible } from "./parts.js";
import { read } from "./query.js";

/**
 * @typedef {object} Scope
 * @property {string} ns
 * @property {Snapshot} state
 * @property {number} version when the state was read
 * @property {Status | "past"} mood what an unanswered call is doing
 * @property {boolean} editable
 */

/** How many messages the server sends at a time. */
const page = 60;

/** Reads a namespace at the page of messages that the reader has chosen. @param {string} ns @param {string} checkpoint @param {boolean} [fixed] */
export function readState(ns, checkpoint, fixed) {
  return /** @type {import("./query.js").Answer<Snapshot>} */ (
    read("state", { ns, checkpoint, end: choices.get(`end ${ns}`), file: choices.get(`file ${ns}`) }, { fixed })
  );
}

/** @param {Scope} scope @returns {import("./dom.js").Child} */
export function conversation(scope) {
  const { start = 0, total = 0, messages = [] } = scope.state.conversation ?? {};
  const end = start + messages.length;
  const turn = (/** @type {number} */ to) => () => choose(`end ${scope.ns}`, to < total ? to : undefined);
  const whole = messages.map((message, i) => inFull(scope, message, start + i));
  // A model may use a call's id again, so a result belongs to the nearest call before it.
  /** @type {Map<Call, number>} */
  const results = new Map();
  /** @type {Map<string | undefined, Call>} */
  const calls = new Map();
  whole.forEach((message, i) => {
    callsOf(message).forEach((call) => calls.set(call.id, call));
    const call = calls.get(message.tool_call_id);
    if (call && !results.has(call)) results.set(call, i);
  });
  const placed = new Set(results.values());
  const resultOf = (/** @type {Call} */ call) => {
    const i = results.get(call);
    return i === undefined ? undefined : { message: whole[i], index: start + i };
  };
  const range = h("span", {}, `${count(start + 1)}–${count(end)} of ${count(total)} messages`);
  return [
    start > 0 && h("div.pager", { key: "earlier" }, button("First", turn(page)), button("Earlier", turn(Math.max(start, page))), range),
    whole.map((message, i) => !placed.has(i) && entry(scope, message, start + i, resultOf)),
    end < total && h("div.pager", { key: "later" }, range, button("Later", turn(end + page)), button("Latest", turn(total))),
    end === total && scope.mood === "busy" && draftsOf(scope.ns, messages, scope.version).map(draft),
  ];
}

/** @param {Message} message */
const callsOf = (message) => [...(message.tool_calls ?? []), ...(message.invalid_tool_calls ?? [])];

/** Returns all of a message that was cut, if the reader has asked. @param {Scope} scope @param {Message} message @param {number} index @returns {Message} */
function inFull({ ns, state }, message, index) {
  if (!message.cut || !choices.get(`all ${ns} ${index}`)) return message;
  return read("value", { ns, checkpoint: state.checkpoint, channel: "messages", key: String(index) }, { slot: `${index} ${message.id}`, fixed: true }).data ?? message;
}

/**
 * @param {Scope} scope
 * @param {Message} message
 * @param {number} index
 * @param {(call: Call) => {message: Message, index: number} | undefined} resultOf
 */
function entry(scope, message, index, resultOf) {
  const speaker = { human: scope.ns ? "Task" : "User", system: "System", ai: message.name || scope.state.graph || "Assistant", tool: `Result of ${message.name}` };
  const { incomplete, stop_reason } = message.response_metadata;
  const usage = message.usage_metadata;
  return h("article.message", { key: `${index} ${message.id}`, class: message.type },
    h("header", {},
      h("b", {}, speaker[message.type]),
      (incomplete || stop_reason) && h("span.tag.error", {}, "cut short"),
      usage && h("span.usage", {}, `${count(usage.input_tokens)} in · ${count(usage.output_tokens)} out`),
      scope.editable && button("Edit", () => editMessage(index), "link edit")),
    content(scope, message, index),
    callsOf(message).map((call) => toolCall(scope, call, index, resultOf(call))));
}

/** @param {Scope} scope @param {Message} message @param {number} index */
function content({ ns }, message, index) {
  const blocks = typeof message.content === "string" ? [{ type: "text", text: message.content }] : message.content;
  return [
    blocks.map((block, i) => {
      if (block.type === "text") return block.text && h("div.text", {}, block.text);
      if (block.type !== "reasoning") return h("span.tag", {}, `${block.type} · ${block.mime_type}`);
      return block.reasoning && disclosure(`thinking ${ns} ${index} ${i}`, { class: "thinking" }, "Thinking", () => h("div.text", {}, block.reasoning));
    }),
    message.cut && button("Show all", () => choose(`all ${ns} ${index}`, true), "link"),
  ];
}

/** @param {import("./live.js").Draft} draft */
function draft({ id, text, thinking }) {
  return h("article.message.ai.draft", { key: id }, h("header", {}, h("b", {}, "Writing")), thinking && h("div.text.thinking", {}, thinking), h("div.text", {}, text));
}

/**
 * @param {Scope} scope
 * @param {Call} call
 * @param {number} index of the call's message
 * @param {{message: Message, index: number}} [result]
 */
function toolCall(scope, call, index, result) {
  const children = scope.state.conversation?.children[call.id] ?? (!result && scope.mood === "busy" ? startedBy(scope.ns, call.id) : []);
  const args = Object(call.args);
  const agent = children.length > 0 && typeof args.subagent_type === "string" && args.subagent_type;
  const gist = agent ? args.description : typeof call.args === "string" ? call.args : gistOf(args);
  const heading = [
    h("code", {}, visible(call.name)),
    agent && h("span.tag.agent", {}, agent),
    h("span.gist", {}, visible(String(gist).slice(0, 200))),
    outcome(scope, result?.message),
  ];
  const options = { class: children.length > 0 ? "call parent" : "call", open: children.length > 0 && !result };
  return disclosure(`call ${scope.ns} ${index} ${call.id}`, options, heading, () => [
    !agent && argumentList(call.args),
    failure(call.error),
    children.map((ns) => subAgent(scope, ns, result !== undefined)),
    result && h("div.result", { class: result.message.status }, h("h4", {}, "Result"), content(scope, result.message, result.index)),
  ]);
}

/** Puts arguments on one line, with a path or else the shortest first. @param {object} args */
function gistOf(args) {
  const texts = Object.entries(args).map(([name, value]) => {
    if (typeof value === "string") return value.slice(0, 200);
    return Array.isArray(value) ? `${name}: ${value.length === 1 ? "1 item" : `${value.length} items`}` : `${name}: ${JSON.stringify(value)}`;
  });
  return texts.sort((a, b) => Number(b[0] === "/") - Number(a[0] === "/") || a.length - b.length).join(" · ");
}

/** @param {Scope} scope @param {Message} [result] */
function outcome({ mood }, result) {
  /** @param {string} label @param {string} kind @param {import("./dom.js").Child} mark */
  const sign = (label, kind, mark) => h("span.outcome", { class: kind, role: "img", "aria-label": label, title: label }, mark);
  if (result) return result.status === "error" ? sign("failed", "error", icon("cross")) : sign("done", "done", icon("check"));
  if (mood === "busy") return sign("running", "busy", h("span.spinner"));
  return sign("no result yet", mood, icon("pause"));
}

/** @param {Scope} parent @param {string} ns @param {boolean} finished */
function subAgent(parent, ns, finished) {
  const { data: state, error, version } = readState(ns, "", finished);
  return h("section.subagent", { key: ns, "aria-label": `Sub-agent ${state?.graph ?? ""}` },
    failure(error),
    state && conversation({ ns, state, version, mood: finished ? "past" : parent.mood, editable: false }),
    state?.checkpoint && note(h("a", { href: href({ ns, checkpoint: "" }) }, "Open its graph and timeline")));
}
