// What the checks share. The server's model is scripted: see compat/server/graphs.
import { Client } from "@langchain/langgraph-sdk";

export const connection = { apiUrl: process.env.DEEPSTEP_URL, apiKey: process.env.DEEPSTEP_API_KEY ?? null };
export const client = new Client(connection);

export const APPROVE = { decisions: [{ type: "approve" }] };
export const RECALLING = "One two SNIP three four";

export const say = (content) => ({ messages: [{ type: "human", content }] });
export const texts = (values) => values.messages.map((message) => message.content);

/** Lets a run that was told "recall KEY" go on, to say 'Done: {"n":1}'. */
export const release = (key) => client.store.putItem(["notes"], key, { n: 1 });

/** Tells whether the proxy has dropped one of the thread's connections. */
export const wasCut = async (thread) => (await fetch(`${connection.apiUrl}/cuts/${thread}`)).json();

export async function collect(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}
