// Calls to the server. Paths are relative to the page, so a prefix needs no setting.

import { app, redraw } from "./app.js";

// Under two prefixes, one origin can be two servers.
const keyName = `deepstep-key ${location.pathname}`;

/** Keeps the API key for as long as the tab lives. @param {string} key */
export function setKey(key) {
  sessionStorage.setItem(keyName, key);
}

export const hasKey = () => sessionStorage.getItem(keyName) !== null;

/**
 * Parses JSON, keeping the digits of an integer that a number would round, so that an edit
 * does not change it unseen.
 * @param {string} text
 */
export function parse(text) {
  if (!/\d{16}/.test(text)) return JSON.parse(text);
  /** @param {string} _ @param {unknown} value @param {{source: string}} [context] */
  const exact = (_, value, context) => (Number.isInteger(value) && !Number.isSafeInteger(value) && context && JSON.rawJSON?.(context.source)) || value;
  return JSON.parse(text, exact);
}

/** @param {string} path @param {unknown} [body] makes it a POST @param {AbortSignal} [signal] */
export async function request(path, body, signal) {
  const key = sessionStorage.getItem(keyName);
  const response = await fetch(path, {
    method: body === undefined ? "GET" : "POST",
    headers: { "content-type": "application/json", ...(key && { "x-api-key": key }) },
    body: JSON.stringify(body),
    signal,
  }).catch(() => {
    throw new Error("The server does not answer. Check that it is still running.");
  });
  if (response.ok) return response;
  if (response.status === 401 && key === sessionStorage.getItem(keyName)) {
    app.locked = true;
    redraw();
  }
  const failure = await response.json().catch(() => ({}));
  throw new Error(failure.detail ?? `The server answered ${response.status}.`);
}

/** @param {string} path @param {unknown} [body] */
export async function call(path, body) {
  return parse((await (await request(path, body)).text()) || "null");
}

/** @param {Record<string, string | number | undefined>} params those that are empty are left out */
export function search(params) {
  return String(new URLSearchParams(Object.entries(params).flatMap(([name, value]) => (value ? [[name, String(value)]] : []))));
}

/**
 * Returns the path of one of the inspector's routes for the open thread.
 * @param {string} name
 * @param {Record<string, string | number | undefined>} params
 */
export function pathOf(name, params = {}) {
  return `threads/${encodeURIComponent(app.place.thread)}/${name}?${search(params)}`;
}
