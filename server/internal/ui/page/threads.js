// The list of threads, by status.

import { app, go, href, redraw } from "./app.js";
import { h, rove } from "./dom.js";
import { button, failure, icon, note, statusNames, submitted } from "./parts.js";

export const listing = { limit: 20, filter: "" };

const maxLimit = 1000;

/** @param {import("./query.js").Answer<Listing>} answer */
export function threadList({ data, error }) {
  const filter = listing.filter.trim().toLowerCase();
  const groups = (data?.groups ?? []).map((group) => ({
    ...group,
    threads: group.threads.filter(({ thread_id, title }) => `${thread_id} ${title}`.toLowerCase().includes(filter)),
  }));
  const ids = groups.flatMap(({ threads }) => threads.map(({ thread_id }) => thread_id));
  const stop = ids.includes(app.place.thread) ? app.place.thread : ids[0];
  const onsubmit = submitted(({ find }) => go({ thread: ids.includes(find.trim()) ? find.trim() : (ids[0] ?? find.trim()), ns: "", checkpoint: "" }));
  const set = (/** @type {Partial<typeof listing>} */ change) => {
    Object.assign(listing, change);
    redraw();
  };
  return h("nav.threads", { "aria-label": "Threads" },
    h("header", {},
      h("img", { src: "icon.svg", alt: "", width: 22, height: 22 }),
      h("b", {}, "Deepstep"),
      data?.read_only && h("span.tag", {}, "read-only"),
      h("button.quiet", { type: "button", "aria-label": "Switch between light and dark", title: "Light or dark", onclick: switchTheme }, icon("theme"))),
    h("form", { role: "search", onsubmit },
      h("input", { type: "search", name: "find", id: "find", autocomplete: "off", "aria-label": "Find a thread", placeholder: "Find, or open an id", oninput: (/** @type {any} */ event) => set({ filter: event.target.value }) }),
      !app.readOnly && h("a.button", { href: "#", "aria-label": "New thread", title: "New thread (n)" }, icon("plus"))),
    failure(error),
    h("div.scroll", { onkeydown: rove },
      data && ids.length === 0 && note(filter ? "None of those listed matches. Enter opens it as an id." : "No threads yet."),
      groups.map(({ status, threads, more }) =>
        (threads.length > 0 || more) && h("section", { key: status, "aria-label": statusNames[status] },
          h("h3", {}, h("span.dot", { class: status }), statusNames[status], h("small", {}, threads.length, more && "+")),
          threads.map(({ thread_id: thread, title, updated_at }) =>
            h("a", { key: thread, href: href({ thread, ns: "", checkpoint: "" }), "data-item": true, tabindex: thread === stop ? 0 : -1, "aria-current": thread === app.place.thread && "page" },
              h("span.title", {}, title || thread),
              h("small", {}, h("code", {}, thread.length > 20 ? `…${thread.slice(-12)}` : thread), h("time", { datetime: updated_at }, ago(updated_at))))),
          more && listing.limit < maxLimit && button("Show more", () => set({ limit: Math.min(4 * listing.limit, maxLimit) }), "link")))));
}

/** @param {string} time */
function ago(time) {
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60_000);
  if (minutes < 60) return minutes < 1 ? "now" : `${minutes} min`;
  return minutes < 24 * 60 ? `${Math.floor(minutes / 60)} h` : new Date(time).toLocaleDateString();
}

const { style } = document.documentElement;
style.colorScheme = localStorage.getItem("deepstep-theme") ?? "";

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  style.colorScheme = style.colorScheme && style.colorScheme !== system ? "" : system === "dark" ? "light" : "dark";
  localStorage.setItem("deepstep-theme", style.colorScheme);
}
