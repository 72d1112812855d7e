// Small pieces that several views use.

import { app, choices, choose } from "./app.js";
import { h } from "./dom.js";

/** @typedef {import("./dom.js").Child} Child */

const icons = {
  chevron: "M6 4l4 4-4 4",
  plus: "M8 3v10M3 8h10",
  theme: "M13.5 9.5A6 6 0 016.5 2.5a6 6 0 107 7z",
  check: "M3.5 8.5l3 3 6-7",
  cross: "M4 4l8 8M12 4l-8 8",
  pause: "M6 4v8M10 4v8",
  send: "M8 13V3M3.5 7.5L8 3l4.5 4.5",
  file: "M4 2h5l3 3v9H4zM9 2v3h3",
  fork: "M4.5 2v12M11.5 2v3c0 3-7 2-7 6",
};

/** @param {keyof typeof icons} name */
export const icon = (name) => h("svg.icon", { class: name, viewBox: "0 0 16 16", "aria-hidden": true }, h("path", { d: icons[name] }));

/** @param {string} label @param {() => void} onclick @param {string} [classes] */
export const button = (label, onclick, classes) => h("button", { key: label, type: "button", class: classes, onclick }, label);

/** @type {Record<Status, string>} */
export const statusNames = { interrupted: "Paused", busy: "Running", error: "Failed", stopped: "Stopped", idle: "Idle" };

/** @param {string | undefined} text */
export const failure = (text) => text && h("p.failure", { role: "alert" }, text);

/** @param {Child[]} children */
export const note = (...children) => h("p.note", {}, children);

/** @param {number} n */
export const count = (n) => n.toLocaleString("en");

/** @param {unknown} value */
export const pretty = (value) => JSON.stringify(value, null, 2);

/** Shows the characters that would hide or reorder text, such as a right-to-left override. @param {string} text */
export function visible(text) {
  return text.replace(/[^\P{Cc}\n\t]|\p{Cf}/gu, (c) => `⟨U+${c.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}⟩`);
}

/** Lists a call's arguments, with strings as their text. @param {unknown} args */
export function argumentList(args) {
  const text = (/** @type {unknown} */ value) => visible(typeof value === "string" ? value : pretty(value));
  if (typeof args !== "object" || args === null) return h("pre", {}, text(args ?? null));
  return h("dl.arguments", {}, Object.entries(args).map(([name, value]) => [h("dt", {}, visible(name)), h("dd", {}, text(value))]));
}

/**
 * A heading that opens and closes its body, which is built only while it is open.
 * @param {string} name under which the reader's choice is kept
 * @param {{class?: string, open?: boolean}} options
 * @param {Child} heading
 * @param {() => Child} body
 */
export function disclosure(name, options, heading, body) {
  const open = choices.get(name) ?? options.open ?? false;
  const onclick = () => {
    app.holdScroll = true;
    choose(name, !open);
  };
  return h("div.disclosure", { key: name, class: options.class },
    h("button.heading", { type: "button", "aria-expanded": open, onclick }, icon("chevron"), heading),
    open && h("div.body", {}, body()));
}

/** Submits a field's form at Ctrl+Enter or Cmd+Enter. @param {KeyboardEvent} event */
export function submitKey(event) {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  /** @type {HTMLTextAreaElement} */ (event.target).form?.requestSubmit();
}

/** Returns a submit handler. @param {(fields: Record<string, string>, form: HTMLFormElement) => unknown} handle */
export const submitted = (handle) => (/** @type {SubmitEvent} */ event) => {
  event.preventDefault();
  const form = /** @type {HTMLFormElement} */ (event.target);
  handle(/** @type {Record<string, string>} */ (Object.fromEntries(new FormData(form))), form);
};
