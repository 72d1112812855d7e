// The graph, the context budget and the to-do list.

import { app } from "./app.js";
import { h } from "./dom.js";
import { boxHeight, layOut } from "./layout.js";
import { live } from "./live.js";
import { count, failure, icon, note } from "./parts.js";
import { read } from "./query.js";

/** @param {import("./conversation.js").Scope} scope */
export function overview(scope) {
  const side = [budget(scope), todos(scope.state)].filter(Boolean);
  return h("div.overview", {}, graph(scope), side.length > 0 && h("div.side", {}, side));
}

/** @type {WeakMap<Drawing, ReturnType<typeof layOut>>} */
const layouts = new WeakMap();

/** @param {import("./conversation.js").Scope} scope */
function graph({ ns, state, mood }) {
  /** @type {import("./query.js").Answer<Drawing>} */
  const { data: drawing, error } = read("graph", { ns });
  const lit = state.next.length > 0 || !state.checkpoint ? state.next : ["__end__"];
  return h("section.graph", { "aria-label": "Graph" },
    h("h3", {}, "Graph", drawing?.observed && h("small", { title: "The graph's code is not here, so this shows the ways that the thread took" }, "as it ran")),
    failure(error),
    drawing && picture(drawing, lit, mood));
}

/** @param {Drawing} drawing @param {string[]} lit @param {string} mood */
function picture(drawing, lit, mood) {
  const layout = layouts.get(drawing) ?? layOut(drawing);
  layouts.set(drawing, layout);
  const { boxes, paths, width, height } = layout;
  const label = `${boxes.length} nodes; ${lit.length > 0 ? `at ${lit.join(", ")}` : "not started"}`;
  return h("div.canvas", { tabindex: 0, role: "img", "aria-label": label },
    h("svg", { viewBox: `${-width / 2} ${-boxHeight / 2 - 8} ${width} ${height}`, width, css: { "--least": `${width * 0.7}px` } },
      h("marker", { id: "arrow", viewBox: "0 0 8 8", refX: 7, refY: 4, markerWidth: 7, markerHeight: 7, markerUnits: "userSpaceOnUse", orient: "auto" },
        h("path", { d: "M0 .5L8 4 0 7.5z" })),
      paths.map(({ edge, d }) => h("path.edge", { d, class: edge.conditional && "conditional", "marker-end": "url(#arrow)" })),
      boxes.map(({ name, label, x, y, width }) => {
        const terminal = name === "__start__" || name === "__end__";
        return h("g.node", { key: name, class: `${terminal ? "terminal" : ""} ${lit.includes(name) ? `lit ${mood}` : ""}`, transform: `translate(${x} ${y})` },
          h("title", {}, name),
          h("rect", { x: -width / 2, y: -boxHeight / 2, width, height: boxHeight, rx: terminal ? boxHeight / 2 : 6 }),
          h("text", {}, label));
      })));
}

/** @type {[keyof Budget, string][]} */
const parts = [["system", "System"], ["tools", "Tools"], ["summary", "Summary"], ["messages", "Messages"], ["reserve", "Reserved"]];

/** @param {import("./conversation.js").Scope} scope */
function budget({ ns, state }) {
  const sizes = app.place.checkpoint ? undefined : live.scopes.get(ns)?.budget;
  if (!sizes) return usage(state);
  const present = parts.filter(([part]) => sizes[part] > 0);
  return h("section.budget", { "aria-label": "Context" },
    h("h3", {}, "Context", h("small", {}, `${Math.round((100 * sizes.prompt) / sizes.window)}%`)),
    h("p.figure", {}, h("b", {}, count(sizes.prompt)), ` of ${count(sizes.window)} tokens`),
    h("div.bar", {}, present.map(([part]) => h("span", { key: part, class: part, css: { "--share": `${(100 * sizes[part]) / sizes.window}%` } }))),
    h("ul.legend", {}, present.map(([part, name]) => h("li", { key: part, class: part }, name, h("span", {}, count(sizes[part]))))));
}

/** The window is not stored, so without a run's events there is only what the model reported. @param {Snapshot} state */
function usage(state) {
  const prompts = (state.conversation?.messages ?? []).flatMap((message) => message.usage_metadata?.input_tokens || []).slice(-30);
  const most = Math.max(...prompts);
  return prompts.length > 0 && h("section.budget", { "aria-label": "Context" },
    h("h3", {}, "Context", h("small", {}, "by call")),
    h("p.figure", {}, h("b", {}, count(prompts[prompts.length - 1])), " tokens in the prompt"),
    h("div.columns", {}, prompts.map((tokens) => h("span", { title: count(tokens), css: { "--share": `${(100 * tokens) / most}%` } }))));
}

/** @param {Snapshot} state */
function todos(state) {
  const value = state.values.findLast(({ channel, cut }) => channel === "todos" && !cut);
  /** @type {{content: string, status: string}[] | undefined} */
  const items = value && JSON.parse(value.json);
  if (!Array.isArray(items) || !items.every((item) => typeof item?.content === "string" && typeof item.status === "string")) return false;
  return h("section.todos", { "aria-label": "To-dos" },
    h("h3", {}, "To-dos", h("small", {}, `${items.filter(({ status }) => status === "completed").length} of ${items.length}`)),
    items.length === 0 && note("None."),
    h("ul", {}, items.map(({ content, status }) =>
      h("li", { "data-status": status }, h("span.box", { role: "img", "aria-label": status.replace("_", " ") }, status === "completed" && icon("check")), content))));
}
