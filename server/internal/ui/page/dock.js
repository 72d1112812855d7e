// What stands under the conversation: a failure, open questions, and the way to start a run.

import { act, cancel, run, typed } from "./actions.js";
import { app, choices, choose, href } from "./app.js";
import { approvals } from "./approvals.js";
import { editState } from "./dialogs.js";
import { h } from "./dom.js";
import { live } from "./live.js";
import { button, count, failure, icon, submitKey, submitted } from "./parts.js";
import { query } from "./query.js";

/** @param {Snapshot} [state] none before a thread's first run */
export function dock(state) {
  const { ns, checkpoint } = app.place;
  /** @type {import("./query.js").Answer<Assistant[]>} */
  const { data: all = [], error } = app.readOnly ? { version: 0 } : query("assistants", "../assistants/search", 0, { limit: 1000, sort_by: "name", sort_order: "asc" });
  const graph = state?.thread.metadata?.graph_id;
  const assistants = all.filter(({ graph_id }) => !graph || graph_id === graph);
  const wanted = choices.get("assistant") ?? state?.assistant;
  const assistant = (assistants.find(({ assistant_id }) => assistant_id === wanted) ?? assistants[0])?.assistant_id ?? "";
  const busy = state?.thread.status === "busy";
  const runs = !app.readOnly && !ns;
  const asks = state && !busy && !checkpoint && !ns && state.interrupts.length > 0;
  const resume = (/** @type {string} */ label) => runs && !busy && button(label, () => act(() => run(assistant, {})));
  const failed = state?.tasks.find((task) => task.error)?.error ?? (!ns && live.outcome?.error?.message);
  return h("div.dock", {},
    !app.dialog && failure(app.problem || error),
    state && checkpoint && h("div.banner", {},
      h("span", {}, "As it was at step ", h("b", {}, count(state.step))),
      state.next.length > 0 && resume("Run from here"),
      !app.readOnly && !busy && button("Fork…", editState),
      h("a.button", { href: href({ checkpoint: "" }) }, "Back to latest")),
    state && !checkpoint && !busy && (failed || (!asks && !ns && state.next.length > 0)) &&
      h("div.banner", { class: failed && "error", role: "status" },
        h("span", {}, failed || ["Stopped before ", h("b", {}, state.next.join(", "))]),
        !asks && state.next.length > 0 && resume(failed ? "Retry" : "Continue")),
    asks && approvals(state.interrupts, assistant),
    runs && composer(assistants, assistant, busy));
}

/** @param {Assistant[]} assistants @param {string} assistant @param {boolean} busy */
function composer(assistants, assistant, busy) {
  const schemas = assistant && query("schemas", `../assistants/${encodeURIComponent(assistant)}/schemas`, 0).data;
  const channels = Object.keys(schemas?.input_schema?.properties ?? { messages: true });
  const chats = channels.includes("messages");
  const asJSON = !chats || Boolean(choices.get("json"));
  const onsubmit = submitted(({ text }, form) =>
    act(async () => {
      await run(assistant, { input: asJSON ? typed(text) : { messages: [{ type: "human", content: text }] } });
      /** @type {HTMLTextAreaElement} */ (form.elements.namedItem("text")).value = "";
    }));
  /** @param {KeyboardEvent & {target: HTMLTextAreaElement}} event */
  const onkeydown = (event) => {
    if (asJSON || event.key !== "Enter" || event.shiftKey || event.isComposing) return submitKey(event);
    event.preventDefault();
    return event.target.form?.requestSubmit();
  };
  const placeholder = asJSON ? `A JSON object with any of: ${channels.join(", ")}` : app.place.checkpoint ? "Send a message from here, on a new branch" : "Send a message";
  return h("form.composer", { onsubmit },
    h("textarea", { name: "text", id: "composer", class: asJSON && "code", "aria-label": asJSON ? "Input, as JSON" : "Message", placeholder, rows: 1, required: true, onkeydown }),
    assistants.length > 1 &&
      h("select", { "aria-label": "Assistant", value: assistant, onchange: (/** @type {any} */ event) => choose("assistant", event.target.value) },
        assistants.map(({ assistant_id, name }) => h("option", { key: assistant_id, value: assistant_id }, name))),
    chats && h("button.quiet", { type: "button", "aria-pressed": asJSON, title: "Give the whole input as JSON", onclick: () => choose("json", !asJSON) }, "JSON"),
    busy ? button("Stop", () => act(cancel)) : h("button.primary.send", { "aria-label": "Start the run", "aria-disabled": app.acting }, icon("send")));
}
