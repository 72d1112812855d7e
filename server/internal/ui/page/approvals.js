// The form that answers a thread's open questions, all in one run.

import { act, run, typed } from "./actions.js";
import { parse } from "./api.js";
import { app, choices, choose } from "./app.js";
import { h } from "./dom.js";
import { argumentList, icon, pretty, submitKey, submitted, visible } from "./parts.js";

/** @typedef {{view: import("./dom.js").View, label: string, answer: (fields: Record<string, string>) => unknown}} Field */

/** @type {Record<string, string>} */
const labels = { approve: "Approve", edit: "Edit", reject: "Reject", respond: "Respond" };

/** @param {Interrupt[]} interrupts @param {string} assistant */
export function approvals(interrupts, assistant) {
  const asked = interrupts.map(({ id, value }) => {
    const isApproval = Array.isArray(value?.action_requests) && Array.isArray(value.review_configs);
    /** @type {Field[]} */
    const fields = isApproval ? value.action_requests.map((/** @type {any} */ action, /** @type {number} */ i) => decision(`${id} ${i}`, action, value.review_configs)) : [question(id, value)];
    return { id, fields, isApproval };
  });
  const all = asked.flatMap(({ fields }) => fields);
  const onsubmit = submitted((given) =>
    act(() => {
      const answers = asked.map(({ id, fields, isApproval }) => [id, isApproval ? { decisions: fields.map((field) => field.answer(given)) } : fields[0].answer(given)]);
      return run(assistant, { command: { resume: Object.fromEntries(answers) } });
    }));
  return h("form.approvals", { key: interrupts.map(({ id }) => id).join(), "aria-label": "Open questions", onsubmit },
    h("h3", {}, icon("pause"), asked.every(({ isApproval }) => isApproval) ? "Waiting for approval" : "Waiting for an answer"),
    h("div.requests", {}, all.map(({ view }) => view)),
    !app.readOnly && h("button.primary", { "aria-disabled": app.acting }, all.length === 1 ? all[0].label : `Send ${all.length} answers`));
}

/**
 * @param {string} name
 * @param {{name: string, args: unknown, description?: string}} action
 * @param {{action_name: string, allowed_decisions: string[]}[]} configs
 * @returns {Field}
 */
function decision(name, action, configs) {
  const allowed = configs.find((config) => config.action_name === action.name)?.allowed_decisions ?? Object.keys(labels);
  /** @type {string} */
  const type = choices.get(name) ?? allowed[0];
  const prompt = { edit: "Arguments, as JSON", reject: "Reason (optional)", respond: "What the model gets in place of a result" }[type];
  const view = h("div.request", { key: name },
    h("p", {}, h("code", {}, visible(action.name)), " ", visible(action.description ?? "")),
    type !== "edit" && argumentList(action.args),
    prompt && !app.readOnly && h("textarea", {
      key: type, name: `${name} text`, class: type === "edit" && "code", "aria-label": prompt, placeholder: prompt,
      initial: type === "edit" ? pretty(action.args) : "", required: type !== "reject", onkeydown: submitKey,
    }),
    !app.readOnly && h("div.segments", { role: "radiogroup", "aria-label": `Decision on ${action.name}` },
      allowed.map((option) =>
        h("label", { key: option }, h("input", { type: "radio", name, checked: option === type, onchange: () => choose(name, option) }), labels[option] ?? option))));
  /** @type {Field["answer"]} */
  const answer = (fields) => {
    const text = fields[`${name} text`];
    return type === "edit" ? { type, edited_action: { name: action.name, args: typed(text) } } : { type, message: text || undefined };
  };
  return { view, answer, label: type === "edit" ? "Run as edited" : labels[type] };
}

/** @param {string} id @param {unknown} value @returns {Field} */
function question(id, value) {
  const view = h("div.request", { key: id },
    typeof value === "string" ? h("p.text", {}, visible(value)) : argumentList(value),
    !app.readOnly && h("textarea", { name: id, "aria-label": "Answer", placeholder: "JSON, such as true, or else plain text", required: true, onkeydown: submitKey }));
  /** @type {Field["answer"]} */
  const answer = (fields) => {
    try {
      return parse(fields[id]);
    } catch {
      return fields[id];
    }
  };
  return { view, answer, label: "Answer" };
}
