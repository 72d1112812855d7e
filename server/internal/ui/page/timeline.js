// The checkpoints, a page at a time, with what each step changed.

import { app, choices, choose, go, href } from "./app.js";
import { h, rove } from "./dom.js";
import { button, count, failure, icon, note } from "./parts.js";
import { read } from "./query.js";

/** How many checkpoints the server sends at a time. */
const page = 30;

/** @param {Snapshot} state */
export function timeline(state) {
  const { ns, checkpoint } = app.place;
  const selected = Number(checkpoint);
  /** @type {number | undefined} */
  const from = choices.get(`timeline ${ns}`);
  /** @type {import("./query.js").Answer<{steps: Step[], more: boolean}>} */
  const { data, error } = read("timeline", { ns, checkpoint: from });
  const { steps = [], more = false } = data ?? {};
  const newest = Math.max(choices.get(`newest ${ns}`) ?? 0, steps[0]?.id ?? 0, checkpoint ? 0 : Number(state.checkpoint));
  choices.set(`newest ${ns}`, newest);
  const turn = (/** @type {number} */ to) => choose(`timeline ${ns}`, to < newest ? Math.max(to, page) : undefined);
  // A link, or the back button, may name a checkpoint on another page.
  if (steps.length > 0 && choices.get("selected") !== `${ns} ${checkpoint}`) {
    choices.set("selected", `${ns} ${checkpoint}`);
    if (!checkpoint || !steps.some(({ id }) => id === selected)) turn(checkpoint ? selected + 2 : newest);
  }
  const stop = steps.some(({ id }) => id === selected) ? selected : steps[0]?.id;
  const oninput = (/** @type {{target: HTMLInputElement}} */ { target }) => turn(target.valueAsNumber);
  return [
    failure(error),
    (more || from) && h("div.scrubber", {},
      button("Older", () => more && turn(steps[steps.length - 1].id - 1)),
      h("input", { type: "range", min: Math.min(page, newest), max: newest, value: from ?? newest, "aria-label": "Place in the timeline", oninput }),
      button("Newer", () => turn((from ?? newest) + page))),
    data && steps.length === 0 && note("No step has been saved yet."),
    h("ol.steps.scroll", { key: from ?? "newest", onkeydown: (/** @type {KeyboardEvent} */ event) => rove(event)?.click() },
      steps.map((step) => row(step, step.id === selected && state, step.id === stop, step.id === newest))),
  ];
}

/**
 * @param {Step} step
 * @param {Snapshot | false} state if the step is selected
 * @param {boolean} tabbable
 * @param {boolean} newest
 */
function row(step, state, tabbable, newest) {
  const checkpoint = String(step.id);
  const name = step.source === "loop" ? step.ran.join(", ").replace("__start__", "start") : step.source;
  const onclick = () => go({ checkpoint: state ? "" : checkpoint });
  return h("li", { key: checkpoint, class: `${state ? "selected" : ""} ${newest ? "newest" : ""}` },
    h("button.step", { type: "button", "data-item": true, "aria-expanded": Boolean(state), tabindex: tabbable ? 0 : -1, onclick },
      h("span.number", {}, count(step.step)),
      h("span.summary", {},
        h("span.line", {},
          h("b", {}, name),
          step.forked_from !== undefined && h("span.tag", {}, icon("fork"), `from step ${count(step.forked_from)}`),
          h("time", { datetime: step.saved_at, title: `Checkpoint ${checkpoint}, saved ${step.saved_at}` }, step.took > 0 && duration(step.took))),
        !state && step.changes.map((change) => h("span.change", {}, subject(change), h("span.gist", {}, change.text))),
        !state && step.more > 0 && h("span.change", {}, h("span.gist", {}, `and ${count(step.more)} more`)))),
    state && details(step, state));
}

/** @param {number} ms */
const duration = (ms) => (ms < 1000 ? `${ms.toFixed(ms < 10 ? 1 : 0)} ms` : ms < 120_000 ? `${(ms / 1000).toFixed(1)} s` : `${count(Math.round(ms / 60_000))} min`);

/** @param {Changes["changes"][0]} change */
function subject({ channel, key, kind }) {
  return h("code", { class: kind }, { added: "+", removed: "−", changed: "~" }[kind], channel, key && ` ${key}`);
}

/** @param {Step} step @param {Snapshot} state */
function details(step, state) {
  const checkpoint = String(step.id);
  /** @type {import("./query.js").Answer<Changes>} */
  const { data, error } = read("changes", { ns: app.place.ns, checkpoint }, { slot: checkpoint, fixed: true });
  return h("div.details", {},
    note(`Checkpoint ${checkpoint} · ${new Date(step.saved_at).toLocaleString()}`),
    failure(error),
    data && [...Map.groupBy(data.changes, ({ channel, key, kind }) => JSON.stringify([channel, key, kind])).values()].map((changes) =>
      h("figure.diff", {}, h("figcaption", {}, subject(changes[0])), changes.map(({ text }) => h("pre", {}, diff(text))))),
    data?.changes.length === 0 && note("No value changed."),
    data && data.more > 0 && note(`And ${count(data.more)} more.`),
    state.checkpoint === checkpoint && subgraphLinks(state));
}

/** @param {string} hunks */
function diff(hunks) {
  /** @type {Record<string, string>} */
  const classes = { "+": "added", "-": "removed" };
  return hunks.replace(/^@@ -[01]\b[^+]*\+[01]\b.*\n/, "").trimEnd().split("\n").map((line) =>
    line[0] === "@" ? h("span.hunk", {}, line) : h("span", { class: classes[line[0]], "data-sign": line[0] }, line.slice(1) || " "));
}

/** Links to the subgraphs that the step after a checkpoint ran. @param {Snapshot} state */
export function subgraphLinks(state) {
  return state.tasks.flatMap(({ name, children = [] }) =>
    children.map(({ checkpoint_ns: ns }) => note("Next, ", h("a", { href: href({ ns, checkpoint: "" }) }, `the subgraph of ${name}`))));
}
