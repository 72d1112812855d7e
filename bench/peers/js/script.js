// The scripted model and its tool, as in the Go package work.

import { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { AIMessage } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import { z } from "zod";

export const done = "done";
export const subAgent = "clerk";
export const subAgentCalls = 10;

const filler = "abcdefgh".repeat(127);

/** @typedef {(messages: number, last: string) => InstanceType<typeof AIMessage>} Script */

/** @param {number} n */
const record = (n) => String(n).padStart(8, "0") + filler;

/** @param {number[]} calls Notes each call. */
export function lookupTool(calls) {
  /** @param {{n: number}} args */
  const lookup = ({ n }) => {
    calls.push(n);
    return record(n);
  };
  return tool(lookup, { name: "lookup", description: "Returns record n.", schema: z.object({ n: z.number() }) });
}

/**
 * Asks for one record in each of so many turns.
 * @param {number} turns
 * @returns {Script}
 */
export const lookups = (turns) => (messages, last) => {
  const turn = Math.floor(messages / 2);
  if (turn > 0 && last !== record(turn - 1)) {
    return new AIMessage(`turn ${turn} was shown ${last.slice(0, 60)}`);
  }
  if (turn === turns) {
    return new AIMessage(done);
  }
  return new AIMessage({ content: "", tool_calls: [{ id: `call-${turn}`, name: "lookup", args: { n: turn } }] });
};

/**
 * Starts so many sub-agents in one turn.
 * @param {number} agents
 * @returns {Script}
 */
export const delegates = (agents) => (messages) => {
  if (messages > 1) {
    return new AIMessage(done);
  }
  const calls = Array.from({ length: agents }, (_, i) => ({
    id: `task-${i}`,
    name: "task",
    args: { subagent_type: subAgent, description: `Job ${i}.` },
  }));
  return new AIMessage({ content: "", tool_calls: calls });
};

/** A script as a chat model. */
export class Scripted extends BaseChatModel {
  /** @param {Script} script */
  constructor(script) {
    super({});
    this.script = script;
  }

  _llmType() {
    return "scripted";
  }

  bindTools() {
    return this;
  }

  /** @param {{type: string, text: string}[]} messages */
  async _generate(messages) {
    const length = messages.length - (messages[0].type === "system" ? 1 : 0);
    const message = this.script(length, messages[messages.length - 1].text);
    return { generations: [{ text: message.text, message }] };
  }
}
