// What the page knows besides the server's answers.

/** @typedef {{thread: string, ns: string, checkpoint: string}} Place */

export const app = {
  /** What the address bar names. @type {Place} */
  place: { thread: "", ns: "", checkpoint: "" },
  /** The server wants a key. */
  locked: false,
  readOnly: true,
  /** The last action's failure. */
  problem: "",
  /** An action is on its way. */
  acting: false,
  /** @type {(() => import("./dom.js").View) | null} */
  dialog: null,
  /** The next drawing does not follow the conversation's end, since the reader opened something. */
  holdScroll: false,
  draw: () => {},
};

/** What the reader has opened or chosen in this thread. @type {Map<string, any>} */
export const choices = new Map();

/** @param {string} name @param {unknown} value */
export function choose(name, value) {
  choices.set(name, value);
  redraw();
}

let due = false;

export function redraw() {
  if (due) return;
  due = true;
  requestAnimationFrame(() => {
    due = false;
    app.draw();
  });
}

/** Returns the address of a place that differs from this one as given. @param {Partial<Place>} change */
export function href(change) {
  return `#${new URLSearchParams(Object.entries({ ...app.place, ...change }).filter(([, value]) => value))}`;
}

/** @param {Partial<Place>} change */
export function go(change) {
  location.hash = href(change);
}
