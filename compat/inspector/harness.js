// Starts the programs and the browser that the tests use. run.sh builds the programs.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const folder = mkdtempSync(`${tmpdir()}/inspector-`);
process.on("exit", () => rmSync(folder, { recursive: true }));

/** Returns a path that lasts as long as the process. */
export const scratch = (name) => `${folder}/${name}`;

/** Runs a program until stop, and returns the address that it prints first. */
export async function start(program, args, env = {}) {
  const child = spawn(`${process.env.PROGRAMS}/${program}`, args, { env: { ...process.env, DEEPSTEP_API_KEY: "", ...env }, stdio: ["pipe", "pipe", "inherit"] });
  const exited = once(child, "exit");
  const [line] = await Promise.race([once(createInterface(child.stdout), "line"), exited.then(([code]) => assert.fail(`${program} ended with ${code}`))]);
  const stop = async () => {
    if (program === "scripted") child.stdin.end();
    else child.kill();
    await exited;
  };
  return { url: line.match(/http:\S+/)[0], stop };
}

export function launch() {
  return chromium.launch({ executablePath: process.env.CHROMIUM, args: ["--disable-gpu", "--disable-quic"] });
}

/**
 * Opens a page. Its `problems` are uncaught errors, breaches of the content security policy,
 * and requests that leave the server.
 */
export async function open(browser, url, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 }, reducedMotion: "reduce", ...options });
  page.setDefaultTimeout(90_000);
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.stack));
  page.on("console", (message) => message.type() === "error" && !message.text().startsWith("Failed to load resource") && problems.push(message.text()));
  page.on("request", (request) => new URL(request.url()).origin !== new URL(url).origin && problems.push(`requested ${request.url()}`));
  await page.goto(url);
  return Object.assign(page, { problems });
}

/** Starts a thread with a message. */
export async function say(page, text) {
  await page.getByRole("link", { name: "New thread" }).click();
  await page.getByRole("heading", { name: "Start a thread" }).waitFor();
  await page.getByLabel("Message", { exact: true }).fill(text);
  await page.getByLabel("Assistant").waitFor();
  await page.keyboard.press("Enter");
}

/** Waits until the open thread has a status. */
export const status = (page, name) => page.locator("main .status", { hasText: name }).waitFor();
