// Sets up the globals that a program sees, and returns the function by which Go drives it.
(program, openVariables) => {
  "use strict";
  // A program may declare variables with these names.
  const { Date, Error, JSON, Map, Math, Object, Promise, Proxy, Reflect, Set, String, TypeError, send: sendLine } = globalThis;
  const { parse, stringify } = JSON;
  delete globalThis.send;
  const send = (message) => sendLine(stringify(message));

  let now = program.now;
  Date.now = () => now;
  globalThis.Date = Date.prototype.constructor = new Proxy(Date, {
    construct: (_, args, target) => Reflect.construct(Date, args.length ? args : [now], target),
    apply: () => String(new Date(now)),
  });
  // A counter, scrambled by the finalizer of MurmurHash3.
  let counter = program.seed;
  Math.random = () => {
    let x = (counter = (counter + 0x9e3779b9) | 0);
    x = Math.imul(x ^ (x >>> 16), 0x85ebca6b);
    x = Math.imul(x ^ (x >>> 13), 0xc2b2ae35);
    return ((x ^ (x >>> 16)) >>> 0) / 2 ** 32;
  };

  const readable = (_, value) => {
    if (value instanceof Map || value instanceof Set) return [...value];
    if (value instanceof Promise) return "[a promise: await it]";
    const odd = typeof value === "bigint" || typeof value === "symbol" || (typeof value === "number" && value - value !== 0);
    return odd || value instanceof Error ? String(value) : value;
  };
  const show = (value) => {
    try {
      return typeof value !== "object" || value instanceof Error ? String(value) : stringify(value, readable);
    } catch (error) {
      return `[cannot be shown: ${error}]`;
    }
  };
  // Go cuts by characters, of which one may take two units here.
  const maxText = 2 * program.maxText + 1;

  let room = maxText;
  const log = (...values) => {
    if (room <= 0) return;
    const line = (values.map(show).join(" ") + "\n").slice(0, room);
    room -= line.length;
    send({ log: line });
  };
  globalThis.console = { log, info: log, warn: log, error: log, debug: log };

  const pending = [];
  let over = false;
  const call = (name, args, schema) =>
    new Promise((resolve, reject) => {
      if (over) throw new Error("the program has ended");
      if (stringify(args)?.[0] !== "{") throw new TypeError(`the arguments of ${name} must be one object`);
      send({ call: { name, args, schema } });
      pending.push({ resolve, reject });
    });
  const tools = Object.fromEntries(Object.entries(program.tools ?? {}).map(([key, name]) => [key, (args = {}) => call(name, args)]));
  globalThis.tools = new Proxy(tools, {
    get(_, key) {
      if (key in tools || typeof key !== "string" || key === "then" || key === "toJSON") return tools[key];
      throw new TypeError(`there is no tools.${key}; there are: ${Object.keys(tools).join(", ") || "none"}`);
    },
  });
  globalThis.task = async (job) => {
    const schema = job?.responseSchema ?? undefined;
    const answer = await call("task", { description: job?.description, subagent_type: job?.subagentType ?? job?.subagent_type }, schema);
    return schema === undefined ? answer : parse(answer);
  };

  const variables = openVariables(program);
  let outcome;
  const ending = () => {
    if (!outcome) return { threw: true, text: "the program waits for a promise that nothing can settle" };
    const { threw, value } = outcome;
    if (!threw) return { text: value === undefined ? "" : show(value) };
    const line = /<eval>:(\d+)/.exec(value?.stack);
    return { threw, text: show(value) + (line ? ` (line ${line[1]})` : "") };
  };

  const actions = {
    async watch(promise) {
      try {
        outcome = { value: await (await promise).value };
      } catch (value) {
        outcome = { threw: true, value };
      }
    },
    waits: () => pending.length > 0 && !outcome?.threw && (send({ idle: true }), true),
    settle(line) {
      const result = parse(line);
      const { resolve, reject } = pending.shift();
      now = Math.max(now, result.now);
      if (result.failed) reject(new Error(result.text));
      else resolve(result.text);
    },
    end(failure) {
      let { threw, text } = failure ? { threw: true, text: failure } : ending();
      // The engine throws null when it has no room for an error.
      if (threw && text === "null") text = "null was thrown, which usually means: out of memory";
      over = true;
      room = 0;
      send({ end: { threw, text: text.slice(0, maxText) } });
      send({ end: { saved: true, ...variables.save() } });
    },
  };
  return (action, argument) => actions[action](argument) === true;
};
