// Places a graph in columns, from left to right, in time close to linear.

const BOX_HEIGHT = 32;
const ROW_PITCH = 44;
const LANE_PITCH = 14;
const COLUMN_GAP = 64;
const SWEEPS = 6;
/** Past this many lanes, long edges run straight across the columns instead of between their boxes. */
const MAX_LANES = 600;

/**
 * Gives each box, which has a `width`, `parents` and `children`, its left edge `x` and its middle `y`.
 * Returns the size of the whole, and each edge with the lanes that it passes through.
 */
function layOut(boxes) {
  const isLinked = (box) => box.parents.length + box.children.length > 0;
  const linked = boxes.filter(isLinked);
  rank(linked);
  const edges = linked.flatMap((to) => to.parents.map((from) => ({ from, to, lanes: [] })));
  const columns = fillColumns(linked, edges);
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    for (const column of columns.toReversed()) settle(column, (cell) => cell.right);
    for (const column of columns) settle(column, (cell) => cell.left);
  }
  for (const column of columns) settle(column, (cell) => [...cell.left, ...cell.right]);

  const cells = columns.flat();
  const top = cells.reduce((least, cell) => Math.min(least, cell.y), Infinity) - ROW_PITCH / 2;
  let height = 0;
  for (const cell of cells) {
    cell.y -= top;
    height = Math.max(height, cell.y + ROW_PITCH / 2);
  }
  // The edges of a tall graph are steep, and need room to be told apart.
  const gap = clamp(height / 14, COLUMN_GAP, 1000);
  let width = -gap;
  for (const column of columns) {
    const [x, widest] = [width + gap, widestOf(column)];
    for (const cell of column) Object.assign(cell, { x, width: widest });
    width = x + widest;
  }
  return { edges, ...placeInGrid(boxes.filter((box) => !isLinked(box)), Math.max(width, 0), height) };
}

const widestOf = (boxes) => boxes.reduce((most, box) => Math.max(most, box.width), 0);

/** Puts each box one column after its last parent. Folders can form a cycle, which is cut where it is thinnest. */
function rank(boxes) {
  const waiting = new Map(boxes.map((box) => [box, box.parents.length]));
  const ready = boxes.filter((box) => box.parents.length === 0);
  for (const box of boxes) box.rank = 0;
  while (waiting.size > 0) {
    const box = ready.pop() ?? [...waiting].reduce((a, b) => (b[1] < a[1] ? b : a))[0];
    waiting.delete(box);
    for (const child of box.children.filter((each) => waiting.has(each))) {
      child.rank = Math.max(child.rank, box.rank + 1);
      waiting.set(child, waiting.get(child) - 1);
      if (waiting.get(child) === 0) ready.push(child);
    }
  }
  for (const root of boxes.filter((box) => box.parents.length === 0)) {
    root.rank = root.children.reduce((least, child) => Math.min(least, child.rank), Infinity) - 1;
  }
}

function fillColumns(boxes, edges) {
  const columns = [];
  const add = (cell, pitch) => {
    const column = (columns[cell.rank] ??= []);
    column.push(Object.assign(cell, { pitch, y: column.length * ROW_PITCH, left: [], right: [] }));
    return cell;
  };
  for (const box of boxes) add(box, ROW_PITCH);
  const lanesNeeded = edges.reduce((sum, { from, to }) => sum + Math.max(to.rank - from.rank - 1, 0), 0);
  for (const { from, to, lanes } of edges) {
    for (let at = from.rank + 1; lanesNeeded <= MAX_LANES && at < to.rank; at++) lanes.push(add({ rank: at, width: 0 }, LANE_PITCH));
    [from, ...lanes, to].reduce((left, right) => {
      left.right.push(right);
      right.left.push(left);
      return right;
    });
  }
  return columns.filter(Boolean);
}

/** Moves each cell as near to the middle of its neighbours as the others allow: cells that would overlap move as one run. */
function settle(column, neighboursOf) {
  for (const cell of column) {
    const neighbours = neighboursOf(cell);
    cell.wanted = neighbours.length > 0 ? neighbours.reduce((sum, other) => sum + other.y, 0) / neighbours.length : cell.y;
  }
  column.sort((a, b) => a.wanted - b.wanted);
  const runs = [];
  let stacked = 0;
  for (const cell of column) {
    cell.y = stacked + cell.pitch / 2;
    stacked += cell.pitch;
    const run = { count: 1, shift: cell.wanted - cell.y };
    while (runs.length > 0 && runs.at(-1).shift > run.shift) {
      const above = runs.pop();
      run.shift = (run.shift * run.count + above.shift * above.count) / (run.count + above.count);
      run.count += above.count;
    }
    runs.push(run);
  }
  let next = 0;
  for (const { count, shift } of runs) {
    for (const end = next + count; next < end; next++) column[next].y += shift;
  }
}

/** Lays the boxes that have no edges in rows under the rest, and returns the size of the whole. */
function placeInGrid(boxes, width, height) {
  if (boxes.length === 0) return { width, height };
  const widest = widestOf(boxes);
  const pitch = widest + ROW_PITCH - BOX_HEIGHT;
  const perRow = clamp(Math.floor(Math.max(width, 1.3 * Math.sqrt(boxes.length * pitch * ROW_PITCH)) / pitch), 1, boxes.length);
  const top = height && height + ROW_PITCH / 2;
  boxes.forEach((box, i) => Object.assign(box, { width: widest, x: (i % perRow) * pitch, y: top + (Math.floor(i / perRow) + 0.5) * ROW_PITCH }));
  return { width: Math.max(width, (perRow - 1) * pitch + widest), height: boxes.at(-1).y + ROW_PITCH / 2 };
}
