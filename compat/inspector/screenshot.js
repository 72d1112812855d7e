// Takes the picture in the docs, of threads whose model is scripted.

import { launch, open, say, scratch, start, status } from "./harness.js";

const server = await start("scripted", ["-db", scratch("threads.db")]);
const browser = await launch();
try {
  const page = await open(browser, server.url, { viewport: { width: 1500, height: 1020 } });
  for (const [text, ends] of [["Explain the retry policy", "Idle"], ["Summarize last week's incidents", "Idle"], ["Publish 2.3.1", "Paused"], ["Check the halfway report", "Running"]]) {
    await say(page, text);
    await status(page, ends);
  }
  await say(page, "Draft and publish the notes for 2.4 (scripted model)");
  await status(page, "Paused");
  await page.getByRole("button", { name: /^task researcher/ }).click();
  await page.locator(".subagent .message").first().waitFor();
  await page.locator("nav").getByRole("region", { name: "Paused" }).getByText("Draft").waitFor();
  await page.mouse.move(0, 0);
  await page.screenshot({ path: "../../docs/inspector.png" });
} finally {
  await browser.close();
  await server.stop();
}
