// Uses the inspector as a person would, against a real server whose model is scripted. The
// server needs a key, and is mounted under a prefix.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, afterEach, before, test } from "node:test";
import { launch, open, say, scratch, start, status } from "./harness.js";

const database = scratch("threads.db");
let browser, server, page;

before(async () => {
  server = await start("scripted", ["-db", database, "-prefix", "/under/here", "-long"], { DEEPSTEP_API_KEY: "sesame" });
  browser = await launch();
  page = await open(browser, server.url);
});
afterEach(() => assert.deepEqual(page.problems.splice(0), []));
after(async () => {
  await browser?.close();
  await server?.stop();
});

const button = (name) => page.getByRole("button", { name, exact: true });
const region = (name) => page.getByRole("region", { name, exact: true });
const shows = (text) => region("Conversation").getByText(text).first().waitFor();
const lit = (node) => page.locator(".node.lit text", { hasText: node }).waitFor();
const step = (number) => page.locator(".step", { has: page.locator(".number", { hasText: new RegExp(`^${number}$`) }) }).first();
const keys = async (...names) => {
  for (const name of names) await page.keyboard.press(name);
};
const focused = (selector) => page.locator(`${selector}:focus`).waitFor();

test("asks for the key, and keeps it out of the address", async () => {
  await page.getByLabel("API key").fill("wrong");
  await keys("Enter");
  await page.getByText("The server refused that key.").waitFor();
  await page.getByLabel("API key").fill("sesame");
  await keys("Enter");
  await region("Idle").getByText("Count to 4999").waitFor();
  assert.equal(page.url(), `${server.url}/`);
});

test("streams a sub-agent's reply inside its call, and again after a reload", async () => {
  await say(page, "Delegate Stop halfway then finish");
  const draft = page.locator(".call .subagent .draft .text");
  for (const reload of [false, true]) {
    if (reload) await page.reload();
    await draft.getByText("halfway").waitFor();
    assert.equal((await draft.textContent()).trim(), "You said: Stop halfway");
    await lit("tools");
  }
  await region("Running").getByText("Delegate Stop").waitFor();
  const goOn = () => fetch(new URL("/gate", server.url), { method: "POST" });
  await goOn();
  await page.locator(".column > .draft", { hasText: "Done: You said: Stop halfway" }).waitFor();
  await lit("model");
  await goOn();
  await shows("Done: You said: Stop halfway then finish");
  await lit("end");
  await page.locator(".draft").waitFor({ state: "detached" });
});

test("stops a run, and shows a failure", async () => {
  await say(page, "Stop halfway again");
  await page.locator(".draft").waitFor();
  await button("Stop").click();
  await button("Continue").waitFor();
  await say(page, "Fail please");
  await page.locator(".banner", { hasText: "told to fail" }).getByRole("button", { name: "Retry" }).waitFor();
  await region("Failed").getByText("Fail please").waitFor();
});

test("shows the budget, to-dos, files, a sub-agent and a step's changes", async () => {
  await say(page, "Draft the notes");
  await status(page, "Paused");
  await lit("model");
  await shows("The notes are ready");
  await region("Context").getByText("of 8,192 tokens").waitFor();
  assert.deepEqual(await region("To-dos").getByRole("img").evaluateAll((marks) => marks.map((mark) => mark.ariaLabel)), ["completed", "completed", "in progress"]);

  await step(6).click();
  const diff = page.locator(".diff", { hasText: "~files /NOTES.md" });
  assert.equal(await diff.locator("pre .removed").textContent(), "- The flag --legacy is gone.");
  assert.equal(await diff.locator("pre .added").textContent(), "- The flag --legacy is gone: use --format v1.");
  await page.getByRole("link", { name: "Back to latest" }).click();

  await page.getByRole("button", { name: /^task researcher/ }).click();
  await region("Sub-agent researcher").getByText("Three changes").waitFor();
  await page.getByRole("link", { name: "Open its graph and timeline" }).click();
  await page.getByRole("heading", { name: "› researcher" }).waitFor();
  await page.locator(".step", { hasText: "+files /changes.txt" }).waitFor();
  await page.goBack();

  await page.getByRole("tab", { name: "Files" }).click();
  await page.getByRole("tabpanel", { name: "Files" }).getByText("/NOTES.md").click();
  await page.getByRole("dialog").getByText("use --format v1").waitFor();
  await page.getByRole("dialog").getByRole("button", { name: "Edit" }).click();
  await page.getByRole("textbox", { name: "Edit /NOTES.md" }).fill("Short.");
  await button("Save").click();
  await page.getByRole("tabpanel", { name: "Files" }).getByText("6 B", { exact: true }).waitFor();
  await page.getByRole("tab", { name: "Timeline" }).click();
  // The edit has left the question open.
  await button("Approve").click();
  await shows("Done: Published 2.4");
});

test("edits a sub-agent's call, and refuses bad JSON without losing it", async () => {
  await say(page, "Delegate Publish 1.0");
  await page.getByRole("radio", { name: "Edit" }).check();
  await region("Sub-agent researcher").getByRole("button", { name: /^publish/ }).waitFor();
  const args = page.getByLabel("Arguments, as JSON");
  await args.fill('{"version": "1.1", "file": "/N"');
  await button("Run as edited").click();
  await page.getByRole("alert").getByText("That is not JSON").waitFor();
  await args.fill(`${await args.inputValue()}}`);
  await button("Run as edited").click();
  await shows("Done: Done: Published 1.1");
});

test("works by keyboard: starts, rejects, walks the timeline and forks", async () => {
  await keys("Escape", "n");
  await page.getByRole("heading", { name: "Start a thread" }).waitFor();
  await focused("#composer");
  await page.keyboard.type("Publish 3.0\n");
  await button("Approve").waitFor();
  await focused("#composer");
  await keys("Shift+Tab", "Shift+Tab", "ArrowRight", "ArrowRight");
  await page.getByLabel("Reason (optional)").waitFor();
  await keys("Shift+Tab");
  await page.keyboard.type("Not yet");
  await keys("Control+Enter");
  await shows(/^Done: .*Not yet/s);
  await status(page, "Idle");

  await step(2).waitFor();
  await keys("Escape", "t", "End", "ArrowUp");
  await page.getByText("As it was at step 0").waitFor();
  assert.equal(await page.locator(".message").count(), 1);
  await keys("m");
  await page.keyboard.type("Never mind\n");
  await shows("You said: Never mind");
  assert.equal(await region("Conversation").getByText("Not yet").count(), 0);
  await page.locator(".step", { hasText: "from step 0" }).waitFor();

  await keys("Escape", "/");
  await page.keyboard.type("fail PLEASE\n");
  await page.getByRole("heading", { name: "Fail please" }).waitFor();
  await page.getByLabel("Find a thread").fill("");
});

test("forks with an edited message, and duplicates", async () => {
  await say(page, "Hello");
  await shows("You said: Hello");
  await status(page, "Idle");
  await step(0).click();
  await page.getByText("As it was at step 0").waitFor();
  await page.locator(".message.human").getByRole("button", { name: "Edit" }).click();
  await page.getByRole("textbox", { name: "Edit message" }).fill("Goodbye");
  await button("Fork").click();
  await button("Continue").click();
  await shows("You said: Goodbye");
  await status(page, "Idle");
  await step(0).click();
  await button("Fork…").click();
  await button("Fork").click();
  await button("Continue").waitFor();
  await page.locator(".step", { hasText: "+messages" }).first().waitFor();
  await step(0).click();
  await button("Run from here").click();
  await shows("You said: Hello");
  const original = page.url();
  await button("Duplicate").click();
  await page.waitForURL((url) => url.href !== original);
  await shows("You said: Hello");
});

test("drives a graph without messages, and keeps a large integer exact", async () => {
  await page.getByRole("link", { name: "New thread" }).click();
  await page.getByLabel("Assistant").selectOption({ label: "review" });
  await page.getByLabel("Input, as JSON").fill('{"draft": "v1", "ticket": 9007199254740993}');
  await button("Start the run").click();
  await page.getByText("Publish v1?").waitFor();
  await lit("ask");
  assert.deepEqual((await page.locator(".node text").allTextContents()).sort(), ["ask", "end", "facts", "spelling", "start", "write"]);

  await button("Edit ticket").click();
  assert.equal(await page.getByRole("textbox", { name: "Edit ticket" }).inputValue(), "9007199254740993");
  await keys("Escape");
  await focused('[aria-label="Edit ticket"]');
  await button("Edit state").click();
  await page.getByRole("textbox", { name: "Edit state" }).fill('{"nonsense": 1}');
  await button("Save").click();
  await page.getByRole("dialog").getByRole("alert").getByText("nonsense").waitFor();
  await keys("Escape");
  await button("Edit notes").click();
  await page.getByRole("textbox", { name: "Edit notes" }).fill('["only this"]');
  await button("Save").click();
  await shows(/^\[\s+"only this"\s+\]$/);
  await page.getByLabel("Answer").fill("true");
  await button("Answer").click();
  await lit("end");
});

test("keeps markup as text, shows hidden characters in a request, and all of a long message", async () => {
  const markup = '<img src=x onerror="document.title=1"><b id=made>bold</b>';
  await say(page, `Publish ${markup}\u202e`);
  await page.locator(".approvals dd", { hasText: `${markup}⟨U+202E⟩` }).waitFor();
  await page.locator("nav .title", { hasText: markup }).waitFor();
  await page.locator(".step", { hasText: markup }).waitFor();
  assert.equal(await page.locator("#made, img[src=x]").count(), 0);

  await say(page, `${"long".repeat(2000)} the end`);
  await status(page, "Idle");
  await page.locator(".message.human").getByRole("button", { name: "Show all" }).click();
  await page.locator(".message.human", { hasText: "the end" }).waitFor();
});

test("follows the system's colours, unless told otherwise", async () => {
  const brightness = () => page.evaluate(() => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)[0]));
  assert.ok((await brightness()) > 200);
  await page.emulateMedia({ colorScheme: "dark" });
  assert.ok((await brightness()) < 50);
  await button("Switch between light and dark").click();
  assert.ok((await brightness()) > 200);
});

test("holds only a page of a thread of 9,999 steps", async () => {
  await page.getByRole("link", { name: /Count to 4999/ }).click();
  await shows("I have counted to 4999.");
  await step("9,999").waitFor();
  await button("First").click();
  await shows("Count to 4999");
  await button("Later").click();
  await shows(/^62–121 of 10,000 messages$/);
  await page.getByLabel("Place in the timeline").fill("5002");
  await step("5,000").click();
  await shows(/of 5,001 messages$/);
  await page.reload();
  await page.locator(".selected .diff", { hasText: "tool: 2500" }).waitFor();
  assert.ok((await page.locator("*").count()) < 2000);
});

test("deepstep inspect shows the same file without its code, and leaves it as it is", async () => {
  await say(page, "Draft once more");
  await status(page, "Paused");
  const thread = new URL(page.url()).hash;
  await server.stop();
  await page.getByRole("alert").getByText("The server does not answer").first().waitFor();

  const bytes = readFileSync(database);
  server = await start("deepstep", ["inspect", "--db", database, "--addr", "127.0.0.1:0"]);
  await page.close();
  page = await open(browser, server.url + thread);
  await page.getByText("read-only").waitFor();
  await page.getByText("Waiting for approval").waitFor();
  await lit("model");
  await region("Graph").getByText("as it ran").waitFor();
  await region("Context").getByText("tokens in the prompt").waitFor();
  await page.getByRole("button", { name: /^task researcher/ }).click();
  await region("Sub-agent researcher").getByText("Three changes").waitFor();
  assert.equal(await page.locator("textarea, .primary, .edit, [type=radio]").count(), 0);
  await server.stop();
  assert.ok(bytes.equals(readFileSync(database)));
});
