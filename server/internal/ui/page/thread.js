// The open thread: its conversation in the middle, and the panels beside it.

import { act, copy } from "./actions.js";
import { app, href, redraw } from "./app.js";
import { conversation, readState } from "./conversation.js";
import { editState } from "./dialogs.js";
import { dock } from "./dock.js";
import { h, rove } from "./dom.js";
import { overview } from "./overview.js";
import { button, count, failure, note, statusNames } from "./parts.js";
import { subgraphLinks, timeline } from "./timeline.js";
import { files, values } from "./values.js";

const tabs = ["Timeline", "Files", "State"];
let tab = tabs[0];

/** @param {string} title @returns {import("./dom.js").Child} */
export function threadView(title) {
  const { thread, ns, checkpoint } = app.place;
  if (!thread) {
    return h("main.welcome", {},
      h("div.intro", {},
        h("img", { src: "icon.svg", alt: "", width: 44, height: 44 }),
        h("h1", {}, app.readOnly ? "Choose a thread" : "Start a thread"),
        note(app.readOnly ? "This page only reads the database." : "Every step is saved, so you can go back to any of them.")),
      dock());
  }
  const { data: state, error, version } = readState(ns, checkpoint);
  const status = state?.thread.status;
  const editable = !app.readOnly && Boolean(state?.checkpoint) && status !== "busy";
  /** @type {import("./conversation.js").Scope | undefined} */
  const scope = state && { ns, state, version, editable, mood: checkpoint || state.next.length === 0 ? "past" : state.thread.status };
  return [
    h("main", {},
      h("header", {},
        h("div.titles", {},
          h("h1", {}, ns ? [h("a", { href: href({ ns: "", checkpoint: "" }) }, title || thread), " › ", state?.graph || "subgraph"] : title || thread),
          h("code", {}, thread, ns && ` · ${ns}`)),
        status && h("span.status", { class: status, role: "status" }, h("span.dot", { class: status }), statusNames[status]),
        editable && !checkpoint && button("Edit state", editState),
        editable && !ns && button("Duplicate", () => act(copy))),
      failure(error),
      // The key starts another page of messages at its end.
      h("div.transcript.scroll", { key: [thread, ns, pageOf(state)].join(), "data-follow": true, tabindex: 0, role: "region", "aria-label": "Conversation" },
        scope && h("div.column", {}, conversation(scope), !scope.state.conversation && [values(scope), subgraphLinks(scope.state)])),
      state && dock(state)),
    h("aside", { key: `${thread} ${ns}`, "aria-label": "Details" }, scope && [overview(scope), panels(scope)]),
  ];
}

/** Names the messages shown, except that those of a growing thread keep their name. @param {Snapshot} [state] */
function pageOf(state) {
  const { start = 0, total = 0, messages = [] } = state?.conversation ?? {};
  return [app.place.checkpoint && state?.checkpoint, start + messages.length < total && start];
}

/** @param {import("./conversation.js").Scope} scope */
function panels(scope) {
  const select = (/** @type {string} */ name) => () => {
    tab = name;
    redraw();
  };
  return [
    h("div.tabs", { role: "tablist", onkeydown: (/** @type {KeyboardEvent} */ event) => rove(event)?.click() },
      tabs.map((name) =>
        h("button", { key: name, type: "button", role: "tab", "data-item": true, "aria-selected": name === tab, tabindex: name === tab ? 0 : -1, onclick: select(name) },
          name, name === "Files" && scope.state.file_count > 0 && h("small", {}, count(scope.state.file_count))))),
    h("div.panel", { role: "tabpanel", "aria-label": tab },
      tab === "Timeline" && timeline(scope.state),
      tab === "Files" && files(scope),
      tab === "State" && h("div.scroll.padded", { tabindex: 0 }, values(scope))),
  ];
}
