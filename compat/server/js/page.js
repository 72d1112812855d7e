// Renders a React hook into a jsdom page. The checks read what a user would see there.
import assert from "node:assert/strict";
import { JSDOM } from "jsdom";
import { createElement } from "react";

// React's renderer looks for these as it loads. Storage needs the page to have an address.
const { window } = new JSDOM("<body></body>", { url: "http://localhost/" });
Object.assign(globalThis, { window, document: window.document });
globalThis.navigator ??= window.navigator;
const { createRoot } = await import("react-dom/client");

/** Shows a line of the page. */
export const line = (text, key) => createElement("p", { key }, text);

/** Shows each message that has text. */
export const transcript = (messages, prefix = "") =>
  messages.map((message, i) => {
    const { content } = message;
    const text = typeof content === "string" ? content : content.map((block) => block.text ?? "").join("");
    return text && line(`${prefix}${message.type}: ${text}`, prefix + i);
  });

/** Mounts a component that calls useHook, and gives the result to view, until the test ends. */
export function mount(t, useHook, view) {
  const container = window.document.body.appendChild(window.document.createElement("div"));
  const root = createRoot(container);
  const lines = () => [...container.querySelectorAll("p")].map((p) => p.textContent);
  const page = {
    /** What the hook last returned. */
    stream: undefined,
    /** Every line that has been on the page. */
    seen: new Set(),
    close: () => root.unmount(),
    /** Waits until the page has exactly these lines. */
    shows: (...wanted) =>
      new Promise((resolve) => {
        const timer = setTimeout(resolve, 120_000);
        changed = () => {
          if (lines().join("\n") !== wanted.join("\n")) return;
          clearTimeout(timer);
          resolve();
        };
        changed();
      }).then(() => assert.deepEqual(lines(), wanted)),
  };
  let changed = () => {};
  new window.MutationObserver(() => {
    for (const text of lines()) page.seen.add(text);
    changed();
  }).observe(container, { subtree: true, childList: true, characterData: true });

  function Chat() {
    const stream = (page.stream = useHook());
    const [asked] = stream.interrupts;
    return [
      view(stream),
      asked && line(`approve ${asked.value.action_requests[0].args.text}?`, "asked"),
      stream.error && line(`error: ${stream.error.message}`, "error"),
      line(stream.isLoading || stream.isThreadLoading ? "busy" : "ready", "status"),
    ];
  }
  root.render(createElement(Chat));
  t.after(page.close);
  return page;
}

/** Fails if the page ever showed one of the agent's replies with a gap or a repeat. */
export function assertOnlyGrew(page, ...replies) {
  for (const text of page.seen) {
    if (text.startsWith("ai: ")) assert.ok(replies.some((reply) => `ai: ${reply}`.startsWith(text)), text);
  }
}
