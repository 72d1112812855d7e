// The worker that runs LangGraph.js and its Deep Agents: WORKLOAD SIZE DIR SECONDS.

import { deep, deepSqlite, loop } from "./workloads.js";

/** @type {Record<string, import("./workloads.js").Workload | undefined>} */
const workloads = { loop, deep, "deep-sqlite": deepSqlite };

/** @param {() => Promise<unknown>} job */
async function time(job) {
  const [start, startCPU] = [performance.now(), process.cpuUsage()];
  await job();
  const { user, system } = process.cpuUsage(startCPU);
  return { wall: (performance.now() - start) / 1e3, cpu: (user + system) / 1e6 };
}

const [name, size, dir, seconds] = process.argv.slice(2);

async function measure() {
  const workload = workloads[name];
  if (!workload) {
    throw new Error(`no workload is called ${name}`);
  }
  const { run, check } = await workload(Number(size), dir);
  const sample = await time(run);
  await check();
  console.log(JSON.stringify(sample));
}

// A first run is largely compilation, so the seconds start after it.
await measure();
const deadline = performance.now() + Number(seconds) * 1e3;
while (performance.now() < deadline) {
  await measure();
}
