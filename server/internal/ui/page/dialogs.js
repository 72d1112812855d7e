// The dialogs: a file, and the editors of state.

import { act, typed, update } from "./actions.js";
import { call, pathOf } from "./api.js";
import { app, redraw } from "./app.js";
import { h } from "./dom.js";
import { button, failure, icon, note, pretty, submitKey, submitted } from "./parts.js";
import { read } from "./query.js";

/** @param {typeof app.dialog} dialog */
function show(dialog) {
  Object.assign(app, { dialog, problem: "" });
  redraw();
}

/** @param {string} title @param {import("./dom.js").Child[]} children */
function frame(title, ...children) {
  const onclose = () => show(null);
  const close = (/** @type {Event} */ event) => /** @type {Element} */ (event.target).closest("dialog")?.close();
  return h("dialog", { key: title, "aria-label": title, onclose },
    h("header", {}, h("h2", {}, title), h("button.quiet", { type: "button", "aria-label": "Close", onclick: close }, icon("cross"))),
    children);
}

/**
 * @param {string} title
 * @param {string} hint
 * @param {string} text
 * @param {(text: string) => unknown} toUpdate
 */
function edit(title, hint, text, toUpdate) {
  const { ns, checkpoint } = app.place;
  show(() => {
    /** @type {Drawing | undefined} */
    const drawing = read("graph", { ns }).data;
    const onsubmit = submitted((fields) => act(() => update(toUpdate(fields.text), fields.node)));
    return frame(title,
      h("form", { onsubmit },
        note(hint, checkpoint && " Saving forks the thread at this checkpoint. Its later steps stay in the timeline."),
        h("textarea.code", { name: "text", "aria-label": title, initial: text, rows: 14, spellcheck: "false", autofocus: true, onkeydown: submitKey }),
        failure(app.problem),
        h("footer", {},
          h("label", {}, "As node ",
            h("select", { name: "node" },
              h("option", { value: "" }, "automatic"),
              drawing?.nodes.filter((node) => node !== "__end__").map((node) => h("option", { key: node }, node)))),
          h("button.primary", { "aria-disabled": app.acting }, checkpoint ? "Fork" : "Save"))));
  });
}

export function editState() {
  edit(app.place.checkpoint ? "Fork" : "Edit state", "A JSON object from channel to update, applied through the reducers. No node runs.", "{}", typed);
}

/**
 * Reads all of a value, and passes it on.
 * @param {string} channel @param {string} key @param {(value: any) => void} use
 */
function withValue(channel, key, use) {
  const { ns, checkpoint } = app.place;
  call(pathOf("value", { ns, checkpoint, channel, key })).then(use, (error) => {
    app.problem = error.message;
    redraw();
  });
}

/** @param {string} channel */
export function editChannel(channel) {
  withValue(channel, "", (value) =>
    edit(`Edit ${channel}`, "This JSON replaces the channel's value.", pretty(value), (text) => ({ [channel]: { __overwrite__: typed(text) } })));
}

/** @param {number} index */
export function editMessage(index) {
  withValue("messages", String(index), (/** @type {Message} */ message) => {
    if (typeof message.content === "string" && !message.tool_calls?.length) {
      edit("Edit message", "This text replaces the message's.", message.content, (content) => ({ messages: [{ ...message, content }] }));
    } else {
      edit("Edit message", "This JSON replaces the message that has its id.", pretty(message), (text) => ({ messages: [typed(text)] }));
    }
  });
}

/** @param {string} path @param {boolean} editable */
export function showFile(path, editable) {
  withValue("files", path, (/** @type {{content: string, encoding: string}} */ { content, encoding }) => {
    if (encoding === "base64") return show(() => frame(path, note("This file is not text.")));
    // A field turns every line end into LF.
    const ending = /(^|[^\r])\n/.test(content) || !content.includes("\r\n") ? "\n" : "\r\n";
    const change = () =>
      edit(`Edit ${path}`, "This text replaces the file's.", content, (text) => ({ files: { [path]: { content: text.replace(/\r?\n/g, ending) } } }));
    return show(() => frame(path, h("pre.file", { tabindex: 0, autofocus: true }, content), editable && h("footer", {}, h("span"), button("Edit", change))));
  });
}

/** @param {string} channel */
export function showChannel(channel) {
  withValue(channel, "", (value) => show(() => frame(channel, h("pre.file", { tabindex: 0, autofocus: true }, pretty(value)))));
}
