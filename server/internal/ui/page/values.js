// The files, and the channels that have no view of their own.

import { choices, choose } from "./app.js";
import { editChannel, showChannel, showFile } from "./dialogs.js";
import { h, rove } from "./dom.js";
import { button, count, icon, note } from "./parts.js";

/** @param {import("./conversation.js").Scope} scope */
export function files({ ns, state, editable }) {
  const filter = choices.get(`file ${ns}`);
  const oninput = (/** @type {{target: HTMLInputElement}} */ { target }) => choose(`file ${ns}`, target.value);
  return h("div.scroll.padded", { key: "files" },
    (filter !== undefined || state.file_count > 10) && h("input", { type: "search", "aria-label": "Filter files", placeholder: "Filter files", initial: filter ?? "", oninput }),
    state.file_count === 0 && note(filter ? "No file matches." : "The thread holds no files. Those in a folder or a store are not part of it."),
    h("ul.files", { onkeydown: rove }, state.files.map(({ path, size }, i) =>
      h("li", { key: path },
        h("button", { type: "button", "data-item": true, tabindex: i === 0 ? 0 : -1, onclick: () => showFile(path, editable) },
          icon("file"), h("code", {}, path), h("small", {}, size < 1000 ? `${size} B` : `${count(Math.round(size / 1000))} kB`))))),
    state.file_count > state.files.length && note(`The first ${count(state.files.length)} of ${count(state.file_count)}. Filter to see others.`));
}

/** @param {import("./conversation.js").Scope} scope */
export function values({ state, editable }) {
  return [
    state.values.length === 0 && note(state.conversation ? "There is nothing besides the messages and files." : "No channel holds a value."),
    state.values.map(({ channel, json, cut, waiting }) =>
      h("figure.value", { key: `${channel} ${waiting}` },
        h("figcaption", {},
          h("code", {}, channel),
          waiting && h("span.tag", {}, `${waiting}, not applied yet`),
          cut && !waiting && button("Show all", () => showChannel(channel), "link"),
          editable && !waiting && h("button.link", { type: "button", "aria-label": `Edit ${channel}`, onclick: () => editChannel(channel) }, "Edit")),
        h("pre", {}, json))),
  ];
}
