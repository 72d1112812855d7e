// Draws the page from the address and the server's answers, and keeps it up to date.

import { hasKey, setKey } from "./api.js";
import { app, choices, go, redraw } from "./app.js";
import { h, patch } from "./dom.js";
import { follow } from "./live.js";
import { failure, note, submitted } from "./parts.js";
import { query, sweep, touch, versionOf } from "./query.js";
import { threadView } from "./thread.js";
import { listing, threadList } from "./threads.js";

/** Other programs change threads too, so the list is read this often, in milliseconds. */
const pollEvery = 2000;
let polls = 0;
/** What the list last said of the open thread. */
let lastSeen = "";

function page() {
  if (app.locked) return [keyForm()];
  /** @type {import("./query.js").Answer<Listing>} */
  const answer = query("threads", `threads?limit=${listing.limit}`, polls + versionOf("the list"));
  app.readOnly = answer.data?.read_only ?? true;
  const group = answer.data?.groups.find(({ threads }) => threads.some(({ thread_id }) => thread_id === app.place.thread));
  const open = group?.threads.find(({ thread_id }) => thread_id === app.place.thread);
  // A run in another process sends no events, and its thread's time stands still.
  const seen = [group?.status, open?.updated_at, Boolean(answer.error), group?.status === "busy" && polls].join();
  if (answer.data && seen !== lastSeen) {
    if (lastSeen) touch();
    lastSeen = seen;
  }
  document.title = [open?.title || app.place.thread, "Deepstep"].filter(Boolean).join(" · ");
  return [threadList(answer), answer.data && threadView(open?.title ?? ""), app.dialog?.()];
}

function keyForm() {
  const onsubmit = submitted(({ key }) => {
    setKey(key.trim());
    app.locked = false;
    touch();
  });
  return h("main.welcome.locked", { key: "locked" },
    h("form.intro", { onsubmit },
      h("img", { src: "icon.svg", alt: "", width: 44, height: 44 }),
      h("h1", {}, "This server needs its API key"),
      note("It is kept until you close this tab."),
      h("input", { type: "password", name: "key", id: "key", "aria-label": "API key", required: true, pattern: "[ -~]+" }),
      failure(hasKey() ? "The server refused that key." : ""),
      h("button.primary", {}, "Open")));
}

/** The dialogs that have been shown. One that is closing must not be shown again. */
const opened = new WeakSet();
/** The focused element has left the page, or there has been none, and no field has taken over. */
let focusLost = !location.hash;

app.draw = () => {
  const focused = document.activeElement;
  const before = document.querySelector("[data-follow]");
  const atEnd = before && before.scrollHeight - before.scrollTop - before.clientHeight < 40;
  patch(document.body, h("body", {}, page()).children);
  sweep();
  // A browser allows few connections to one server, so a hidden tab holds none.
  follow(app.readOnly || app.locked || document.hidden ? "" : app.place.thread);
  const after = document.querySelector("[data-follow]");
  if (after && (after !== before || (atEnd && !app.holdScroll))) after.scrollTop = after.scrollHeight;
  app.holdScroll = false;
  const dialog = document.querySelector("dialog");
  if (dialog && !opened.has(dialog)) {
    opened.add(dialog);
    dialog.showModal();
  }
  focusLost = document.activeElement === document.body && (focusLost || app.locked || !focused?.isConnected);
  if (focusLost) document.getElementById(app.locked ? "key" : "composer")?.focus();
  // Once a field has taken over, the next drawing must not undo an Escape from it.
  focusLost &&= document.activeElement === document.body;
};

function navigate() {
  const params = new URLSearchParams(location.hash.slice(1));
  const [thread, ns, checkpoint] = ["thread", "ns", "checkpoint"].map((name) => params.get(name) ?? "");
  if (thread !== app.place.thread) {
    choices.clear();
    lastSeen = "";
  }
  choices.delete(`end ${ns}`);
  Object.assign(app, { place: { thread, ns, checkpoint }, problem: "", dialog: null });
  redraw();
}

/** @type {Record<string, () => void>} */
const shortcuts = {
  "/": () => document.getElementById("find")?.focus(),
  m: () => document.getElementById("composer")?.focus(),
  t: () => /** @type {HTMLElement | null} */ (document.querySelector('.step[tabindex="0"]') ?? document.querySelector("[role=tab]"))?.focus(),
  l: () => go({ checkpoint: "" }),
  n: () => {
    go({ thread: "", ns: "", checkpoint: "" });
    shortcuts.m();
  },
};

addEventListener("keydown", (event) => {
  const target = /** @type {HTMLElement} */ (event.target);
  if (app.dialog || event.ctrlKey || event.metaKey || event.altKey) return;
  if (target.matches("textarea, select, input:not([type=range], [type=radio])")) {
    if (event.key === "Escape") target.blur();
  } else if (Object.hasOwn(shortcuts, event.key)) {
    event.preventDefault();
    shortcuts[event.key]();
  }
});
addEventListener("hashchange", navigate);
document.addEventListener("visibilitychange", () => (document.hidden ? follow("") : touch()));
setInterval(() => {
  polls++;
  redraw();
}, pollEvery);
navigate();
