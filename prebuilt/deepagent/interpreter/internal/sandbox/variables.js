// Restores the variables of earlier programs as globals, and saves them again.
//
// They are saved as {roots, nodes}. A value is a JSON scalar, or [kind, text] for
// another primitive or a function, or [index] for one of the nodes. So objects that
// were shared or cyclic still are.
(program) => {
  "use strict";
  const { Array, BigInt, Date, Map, Number, Object, RegExp, Set, String, eval: evaluate } = globalThis;
  const { parse, stringify } = JSON;
  const builtIn = new Map([Object.prototype, globalThis].flatMap((o) => Object.getOwnPropertyNames(o).map((name) => [name, globalThis[name]])));
  const restored = new Set();
  const lost = [];

  const define = (object, key, value) => Object.defineProperty(object, key, { value, writable: true, enumerable: true, configurable: true });
  const getterOf = Object.prototype.__lookupGetter__;
  const properties = {
    parts(object, limit) {
      const keys = Object.keys(object);
      if (keys.length > limit) throw "too large";
      const parts = [];
      for (let i = 0; i < keys.length; i++) {
        if (getterOf.call(object, keys[i])) throw "it holds a getter";
        parts.push(keys[i], object[keys[i]]);
      }
      return parts;
    },
    put: (object, key, value) => (key === "__proto__" ? define(object, key, value) : (object[key] = value)),
  };
  // Each kind of object is made from its head, and then filled with pairs of parts.
  const kinds = {
    object: { prototype: Object.prototype, make: () => ({}), ...properties },
    bare: { prototype: null, make: () => Object.create(null), ...properties },
    array: { prototype: Array.prototype, head: (a) => a.length, make: (length) => new Array(length), ...properties },
    map: { prototype: Map.prototype, make: () => new Map(), parts: (m) => [...m].flat(), put: (m, key, value) => m.set(key, value) },
    set: { prototype: Set.prototype, make: () => new Set(), parts: (s) => [...s].flatMap((item) => [item, 0]), put: (s, item) => s.add(item) },
    date: { prototype: Date.prototype, head: (d) => String(d.getTime()), make: (time) => new Date(Number(time)), ...properties },
    regexp: { prototype: RegExp.prototype, head: (r) => [r.source, r.flags], make: (head) => new RegExp(...head), ...properties },
  };
  const kindOf = new Map(Object.entries(kinds).map(([name, kind]) => [kind.prototype, name]));
  const primitives = { undefined: () => undefined, number: Number, bigint: BigInt, function: (source) => evaluate(`(${source})`) };

  if (program.variables) {
    const { roots, nodes } = parse(program.variables);
    const objects = nodes.map(([kind, head]) => kinds[kind].make(head));
    const decode = (v) => (!Array.isArray(v) ? v : v.length === 1 ? objects[v[0]] : primitives[v[0]](v[1]));
    nodes.forEach(([kind, , parts], n) => {
      for (let i = 0; i < parts.length; i += 2) kinds[kind].put(objects[n], decode(parts[i]), decode(parts[i + 1]));
    });
    for (const [name, value] of roots) {
      // Evaluating a class runs code, so it waits until the program's limits apply.
      if (value?.[0] !== "function") define(globalThis, name, decode(value));
      else {
        const get = () => {
          const fn = decode(value);
          restored.add(fn);
          define(globalThis, name, fn);
          return fn;
        };
        Object.defineProperty(globalThis, name, { get, set: (v) => define(globalThis, name, v), enumerable: true, configurable: true });
      }
    }
  }

  // A function's source is the whole of it only if it was written where it was named.
  const sourceOf = (name, fn) => {
    const source = String(fn);
    const before = program.code.split(source).slice(0, -1);
    const assigned = before.some((text) => /=\s*$/.test(text.slice(-80)) && text.trimEnd().slice(0, -1).trimEnd().endsWith(name));
    const declared = fn.name === name && before.some((text) => !/(return|=>|[=(,:])\s*$/.test(text.slice(-80)));
    if (!(restored.has(fn) || assigned || declared) || Object.keys(fn).length) throw "a function that is more than its source";
    return source;
  };

  const save = () => {
    const roots = [];
    const nodes = [];
    const indexes = new Map();
    let size = 0;
    const spend = (bytes) => {
      if ((size += bytes) > program.maxVariables) throw "too large";
    };
    const encode = (value) => {
      spend(typeof value === "string" ? value.length + 3 : 8);
      switch (typeof value) {
        case "string":
        case "boolean":
          return value;
        case "number":
          return Number.isFinite(value) && !Object.is(value, -0) ? value : ["number", value === 0 ? "-0" : String(value)];
        case "bigint":
          spend(String(value).length);
        // falls through
        case "undefined":
          return [typeof value, String(value)];
        case "object":
          if (value === null) return null;
          if (!indexes.has(value)) encodeObject(value);
          return [indexes.get(value)];
        default:
          throw `it holds a ${typeof value}`;
      }
    };
    const encodeObject = (object) => {
      const name = kindOf.get(Object.getPrototypeOf(object));
      if (!name) throw `it holds a ${object.constructor?.name ?? "special object"}`;
      // Refuse before listing the parts, which takes memory too.
      const limit = (program.maxVariables - size) / 16;
      if ((name === "array" ? object.length : name === "map" || name === "set" ? object.size : 0) > limit) throw "too large";
      spend(name === "regexp" ? 32 + object.source.length : 32);
      const node = [name, kinds[name].head?.(object) ?? 0];
      indexes.set(object, nodes.push(node) - 1);
      node.push(kinds[name].parts(object, limit).map(encode));
    };

    // Nothing lists the variables of let and const, so each word of the code is tried.
    const names = new Set([...Object.keys(globalThis), ...(program.code.match(/[\p{ID_Start}$_][\p{ID_Continue}$]*/gu) ?? [])]);
    for (const name of names) {
      if (["this", "true", "false", "null", "debugger"].includes(name)) continue;
      let value;
      try {
        if (!/^[\p{ID_Start}$_][\p{ID_Continue}$]*$/u.test(name)) throw name;
        value = evaluate(name);
      } catch {
        // It is no variable, or the program failed before it declared it again.
        if (!Object.hasOwn(globalThis, name)) continue;
        try {
          value = globalThis[name];
        } catch (error) {
          lost.push(`${name} (${error})`);
          continue;
        }
      }
      if (builtIn.has(name) && Object.is(value, builtIn.get(name))) continue;
      const [nodesBefore, sizeBefore] = [nodes.length, size];
      try {
        if (builtIn.has(name)) throw "the name of a built-in";
        roots.push([name, typeof value === "function" ? ["function", encode(sourceOf(name, value))] : encode(value)]);
      } catch (reason) {
        lost.push(`${name} (${reason})`);
        [nodes.length, size] = [nodesBefore, sizeBefore];
        for (const [object, index] of indexes) if (index >= nodesBefore) indexes.delete(object);
      }
    }
    return { variables: roots.length ? stringify({ roots, nodes }) : "", lost };
  };
  return { save };
};
