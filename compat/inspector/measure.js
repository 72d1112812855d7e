// Times the page on a thread of 9,999 steps: from an action until its result is in the document.

import { launch, open, scratch, start } from "./harness.js";

const server = await start("scripted", ["-db", scratch("threads.db"), "-long"]);
const browser = await launch();
try {
  const page = await open(browser, server.url);
  await page.getByRole("link", { name: /Count to 4999/ }).waitFor();
  const times = await page.evaluate(async () => {
    const one = (selector) => document.querySelector(selector);
    const text = (selector) => one(selector)?.textContent;
    const times = {};
    const time = async (name, act, ...selectors) => {
      const [before, began] = [selectors.map(text), performance.now()];
      act();
      while (selectors.some((selector, i) => text(selector) === before[i])) await new Promise(requestAnimationFrame);
      (times[name] ??= []).push(performance.now() - began);
    };
    for (let round = 0; round < 5; round++) {
      await time("open the thread", () => one("nav section a").click(), ".pager", ".step .number");
      await time("earlier messages", () => one(".pager button + button").click(), ".pager");
      await time("jump to the middle", () => Object.assign(one("[type=range]"), { value: 5000 }).dispatchEvent(new Event("input")), ".step .number");
      await time("select a checkpoint", () => one(".step").click(), ".pager", ".diff");
      times.elements = [document.querySelectorAll("*").length];
      await time("close", () => (location.hash = ""), "h1");
    }
    return times;
  });
  for (const [name, samples] of Object.entries(times)) console.log(name.padEnd(22), Math.round(samples.sort((a, b) => a - b)[samples.length >> 1]), samples.length > 1 ? "ms, the median" : "");
} finally {
  await browser.close();
  await server.stop();
}
