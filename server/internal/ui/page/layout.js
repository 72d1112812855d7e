// Places a graph's nodes in rows, top to bottom, and routes its edges.

/** @typedef {{name: string, label: string, row: number, x: number, y: number, width: number}} Box */

export const boxHeight = 24;
const rowHeight = 46;
const gap = 14;
const lane = 12;

/** @param {Drawing} drawing */
export function layOut({ nodes, edges }) {
  const rows = rank(nodes, edges);
  /** @type {Map<string, Box>} */
  const boxes = new Map();
  /** @type {Box[][]} */
  const grid = [];
  for (const [name, row] of rows) {
    const label = name === "__start__" ? "start" : name === "__end__" ? "end" : name.length > 22 ? `${name.slice(0, 21)}…` : name;
    const box = { name, label, row, x: 0, y: row * rowHeight, width: label.length * 6.7 + 22 };
    boxes.set(name, box);
    (grid[row] ??= []).push(box);
  }
  const linked = edges.flatMap((edge) => {
    const [from, to] = [boxes.get(edge.source), boxes.get(edge.target)];
    return from && to ? [{ edge, from, to }] : [];
  });
  grid.forEach((row) => {
    // A node stands near those that lead to it, which spares most crossings.
    const pull = new Map(row.map((box) => [box, mean(linked.filter(({ from, to }) => to === box && from.row < box.row).map(({ from }) => from.x))]));
    row.sort((a, b) => Number(pull.get(a)) - Number(pull.get(b)));
    let x = -row.reduce((sum, box) => sum + box.width + gap, -gap) / 2;
    for (const box of row) {
      box.x = x + box.width / 2;
      x += box.width + gap;
    }
  });
  const reach = (/** @type {number} */ a, /** @type {number} */ b) =>
    Math.max(0, ...grid.slice(Math.min(a, b), Math.max(a, b) + 1).flat().map((box) => Math.abs(box.x) + box.width / 2));
  let half = reach(0, grid.length);
  const paths = linked.map(({ edge, from, to }) => {
    const rise = to.row - from.row;
    if (from === to) {
      const [right, top] = [from.x + from.width / 2, from.y - boxHeight / 2];
      return { edge, d: `M${right} ${top + 6}C${right + 20} ${top - 2} ${right - 2} ${top - 22} ${right - 9} ${top - 1}` };
    }
    if (rise === 1) {
      const [top, bottom] = [from.y + boxHeight / 2, to.y - boxHeight / 2 - 1];
      const [a, b] = [toward(from, to.x), toward(to, from.x)];
      return { edge, d: `M${a} ${top}C${a} ${top + 12} ${b} ${bottom - 14} ${b} ${bottom}` };
    }
    // The others go round the rows between: forward on the right, and back on the left.
    const side = rise > 0 ? 1 : -1;
    const out = side * (reach(from.row, to.row) + lane * (1.4 + Math.min(Math.abs(rise), 6) / 2));
    half = Math.max(half, Math.abs(out));
    return { edge, d: `M${from.x + (side * from.width) / 2} ${from.y}C${out} ${from.y} ${out} ${to.y} ${to.x + side * (to.width / 2 + 1)} ${to.y}` };
  });
  return { boxes: [...boxes.values()], paths, width: 2 * half + 8, height: Math.max(grid.length - 1, 0) * rowHeight + boxHeight + 16 };
}

/** @param {number[]} numbers */
const mean = (numbers) => numbers.reduce((sum, n) => sum + n, 0) / (numbers.length || 1);

/** Returns where an edge meets a box, on the side of its other end. @param {Box} box @param {number} x */
const toward = (box, x) => box.x + Math.max(-box.width / 4, Math.min(box.width / 4, (x - box.x) / 3));

/**
 * Returns each node's row: the longest way to it, less the edges that close a loop.
 * @param {string[]} nodes
 * @param {Edge[]} edges
 */
function rank(nodes, edges) {
  /** @type {Map<string, string[]>} */
  const targets = new Map(nodes.map((node) => [node, []]));
  for (const { source, target } of edges) targets.get(source)?.push(target);
  /** @type {string[]} */
  const order = [];
  const seen = new Set();
  const visit = (/** @type {string} */ node) => {
    if (seen.has(node) || !targets.has(node)) return;
    seen.add(node);
    targets.get(node)?.forEach(visit);
    order.push(node);
  };
  ["__start__", ...nodes].forEach(visit);
  order.reverse();
  const rows = new Map(order.map((node) => [node, node === "__start__" ? 0 : Number(targets.has("__start__"))]));
  const done = new Set();
  for (const node of order) {
    done.add(node);
    for (const target of targets.get(node) ?? []) {
      if (!done.has(target) && rows.has(target)) rows.set(target, Math.max(Number(rows.get(target)), Number(rows.get(node)) + 1));
    }
  }
  if (rows.delete("__end__")) rows.set("__end__", Math.max(-1, ...rows.values()) + 1);
  return rows;
}
