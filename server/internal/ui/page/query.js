// A view asks for the data that it needs as it is drawn. It gets the last answer at once, and
// is drawn again when a newer one arrives.

import { call, pathOf } from "./api.js";
import { app, redraw } from "./app.js";

let clock = 0;
let allChanged = 0;
/** @type {Map<string, number>} */
const changed = new Map();

/** Notes that a namespace has changed or, without one, that anything may have. @param {string} [ns] */
export function touch(ns) {
  if (ns === undefined) changed.clear();
  if (ns === undefined) allChanged = ++clock;
  else changed.set(ns, ++clock);
  redraw();
  return clock;
}

/** Returns when a namespace last changed. @param {string} ns */
export const versionOf = (ns) => changed.get(ns) ?? allChanged;

/**
 * @template T
 * @typedef {{data?: T, error?: string, path?: string, version: number}} Answer
 */

/** @type {Map<string, Answer<any> & {busy?: boolean, resting?: boolean, used?: boolean}>} */
const slots = new Map();

/**
 * @param {string} name of the slot, which has one request under way at most
 * @param {string} path
 * @param {number} version asks again when it changes
 * @param {unknown} [body]
 * @returns {Answer<any>}
 */
export function query(name, path, version, body) {
  const slot = slots.get(name) ?? { version: NaN };
  slots.set(name, slot);
  slot.used = true;
  if (slot.busy || (slot.path === path && (slot.version === version || slot.resting))) return slot;
  slot.busy = true;
  const began = performance.now();
  call(path, body)
    .then(
      (data) => ({ data, error: undefined }),
      (error) => ({ data: slot.path === path ? slot.data : undefined, error: error.message }),
    )
    .then((answer) => {
      Object.assign(slot, answer, { path, version, busy: false, resting: true });
      // Resting as long as the answer took keeps the page from slowing the run that it watches.
      setTimeout(() => {
        Object.assign(slot, { resting: false }, slot.error && { version: NaN });
        redraw();
      }, answer.error ? 2000 : Math.min(performance.now() - began, 2000));
      redraw();
    });
  return slot;
}

/**
 * Queries one of the open thread's routes.
 * @param {string} route
 * @param {{ns: string} & Record<string, string | number | undefined>} params
 * @param {{slot?: string, fixed?: boolean}} options fixed is for an answer that cannot change
 */
export function read(route, params, { slot = "", fixed = false } = {}) {
  const name = JSON.stringify([app.place.thread, params.ns, route, slot]);
  return query(name, pathOf(route, params), fixed ? -1 : versionOf(params.ns));
}

/** Forgets the answers that the last drawing did not use. */
export function sweep() {
  for (const [name, slot] of slots) {
    if (!slot.used) slots.delete(name);
    slot.used = false;
  }
}
