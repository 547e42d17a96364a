// A graph on a canvas, which stays quick with thousands of boxes because only those in sight are drawn.

const MAX_LABEL_CHARACTERS = 44;
const LABEL_INSET = 14;
/** Below this zoom, labels are too small to read. */
const LEGIBLE_ZOOM = 0.4;
const READING_ZOOM = 0.8;
const FEW_BOXES = 60;
const MAX_ZOOM = 2;
const DRAG_PIXELS = 4;

class Graph {
  /** `choose` hears of the box that is picked, or null, and `open` of one that is to be opened. An inline graph lets the page scroll. */
  constructor({ inline, choose, open }) {
    Object.assign(this, { inline, choose, open, boxes: [], edges: [], size: { width: 0, height: 0 }, pointers: new Map() });
    this.canvas = h("canvas", {
      tabindex: 0,
      role: "application",
      "aria-label": "Lineage graph. The arrow keys move between nodes, Enter opens one, and plus, minus and zero zoom.",
      onkeydown: (event) => this.onKey(event),
      onpointerdown: (event) => this.onPress(event),
      onpointermove: (event) => this.onMove(event),
      onpointerup: (event) => this.onRelease(event),
      onpointercancel: (event) => this.pointers.delete(event.pointerId),
      ondblclick: (event) => this.boxAt(event) && open(this.boxAt(event)),
      onwheel: (event) => this.onWheel(event),
    });
    this.pen = this.canvas.getContext("2d");
    this.font = `500 13px ${getComputedStyle(document.body).fontFamily}`;
    this.spoken = h("span", { class: "unseen", "aria-live": "polite" });
    this.element = h("div", { class: inline ? "graph inline" : "graph" }, this.canvas, this.spoken, h("div", { class: "zoom" },
      iconButton("plus", "Zoom in", () => this.zoomBy(1.4)),
      iconButton("minus", "Zoom out", () => this.zoomBy(1 / 1.4)),
      iconButton("fit", "Fit the graph", () => this.fit())));
    new ResizeObserver(() => (this.moved ? this.redraw() : this.frameStart())).observe(this.canvas);
    this.element.addEventListener("themechange", () => this.redraw());
  }

  /** Shows boxes that have a `label`, a `kind`, `parents` and `children`, and perhaps a `color`, or are `dashed` or `central`. */
  show(boxes) {
    this.pen.font = this.font;
    for (const box of boxes) {
      const half = MAX_LABEL_CHARACTERS / 2;
      box.text = box.label.length > MAX_LABEL_CHARACTERS ? `${box.label.slice(0, half - 1)}…${box.label.slice(-half)}` : box.label;
      box.width = Math.ceil(this.pen.measureText(box.text).width) + 2 * LABEL_INSET;
    }
    const { edges, ...size } = layOut(boxes);
    Object.assign(this, { boxes, edges, size });
    this.pick(null);
    this.frameStart();
  }

  fit() {
    const [{ clientWidth, clientHeight }, { width, height }] = [this.canvas, this.size];
    const [across, down] = this.inline ? [20, 20] : [24, 48];
    this.fitted = clamp(Math.min((clientWidth - 2 * across) / width, (clientHeight - 2 * down) / height), 0.001, 1);
    this.zoom = this.fitted;
    this.centre = { x: width / 2, y: height / 2 };
    this.moved = false;
    this.redraw();
  }

  /** Shows the whole, or a part if the whole is unreadable and the graph is small or has a centre. */
  frameStart() {
    this.fit();
    const central = this.boxes.find((box) => box.central);
    if (this.zoom >= LEGIBLE_ZOOM || !central && this.boxes.length > FEW_BOXES) return;
    this.zoom = READING_ZOOM;
    // The sight stays inside the graph, so that none of it is wasted.
    const within = (wanted, whole, pixels) => {
      const half = Math.min((pixels / 2 - LABEL_INSET) / this.zoom, whole / 2);
      return clamp(wanted, half, whole - half);
    };
    this.centre = {
      x: within(central ? central.x + central.width / 2 : 0, this.size.width, this.canvas.clientWidth),
      y: within(central?.y ?? this.centre.y, this.size.height, this.canvas.clientHeight),
    };
  }

  /** Zooms around a point of the graph, which stays where it is on the screen. */
  zoomBy(factor, around = this.centre) {
    const zoom = clamp(this.zoom * factor, this.fitted / 2, MAX_ZOOM);
    const towards = (axis) => around[axis] + (this.centre[axis] - around[axis]) * this.zoom / zoom;
    this.moveTo(towards("x"), towards("y"));
    this.zoom = zoom;
  }

  moveTo(x, y) {
    this.centre = { x: clamp(x, 0, this.size.width), y: clamp(y, 0, this.size.height) };
    this.moved = true;
    this.redraw();
  }

  /** The part of the graph that is in sight. */
  get sight() {
    const [across, down] = [this.canvas.clientWidth / this.zoom / 2, this.canvas.clientHeight / this.zoom / 2];
    return { left: this.centre.x - across, right: this.centre.x + across, top: this.centre.y - down, bottom: this.centre.y + down };
  }

  pointAt({ offsetX, offsetY }) {
    return { x: this.sight.left + offsetX / this.zoom, y: this.sight.top + offsetY / this.zoom };
  }

  boxAt(event) {
    const { x, y } = this.pointAt(event);
    return this.boxes.find((box) => x >= box.x && x <= box.x + box.width && Math.abs(y - box.y) <= ROW_PITCH / 2) ?? null;
  }

  /** Marks a box and all that lies above and below it. */
  pick(box) {
    this.picked = box;
    this.above = box && reach([box], (each) => each.parents);
    this.below = box && reach([box], (each) => each.children);
    fill(this.spoken, box && `${box.label}, with ${counted(box.parents.length, "parent")} and ${counted(box.children.length, "child", "children")}`);
    this.choose?.(box);
    this.redraw();
  }

  reveal(box) {
    this.pick(box);
    if (this.zoom < LEGIBLE_ZOOM) this.zoom = READING_ZOOM;
    const { left, right, top, bottom } = this.sight;
    if (box.x < left || box.x + box.width > right || box.y - ROW_PITCH < top || box.y + ROW_PITCH > bottom) {
      this.moveTo(box.x + box.width / 2, box.y);
    }
  }

  /** Returns the box that an arrow key leads to: along an edge if there is one, and else the nearest that way. */
  neighbour(key) {
    const from = this.picked;
    if (!from) return this.boxes.find((box) => box.central) ?? this.boxes[0];
    const [axis, sign, linked] = {
      ArrowLeft: ["x", -1, from.parents], ArrowRight: ["x", 1, from.children], ArrowUp: ["y", -1, []], ArrowDown: ["y", 1, []],
    }[key];
    const candidates = linked.length > 0 ? linked : this.boxes.filter((box) => (box[axis] - from[axis]) * sign > 0);
    const distance = (box) => Math.abs(box.x - from.x) * (axis === "y" ? 1000 : 1) + Math.abs(box.y - from.y);
    return candidates.reduce((best, box) => (distance(box) < distance(best) ? box : best), candidates[0] ?? from);
  }

  onKey(event) {
    const { key } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || this.boxes.length === 0) return;
    if (key.startsWith("Arrow")) this.reveal(this.neighbour(key));
    else if (key === "Enter" && this.picked) this.open(this.picked);
    else if (key === "Escape") this.pick(null);
    else if (key === "+" || key === "=") this.zoomBy(1.4);
    else if (key === "-") this.zoomBy(1 / 1.4);
    else if (key === "0") this.fit();
    else return;
    event.preventDefault();
  }

  onWheel(event) {
    if (this.inline && !event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    this.zoomBy(Math.exp(-clamp(event.deltaY * (event.deltaMode ? 30 : 1), -30, 30) / 150), this.pointAt(event));
  }

  onPress(event) {
    if (event.button !== 0) return;
    this.canvas.setPointerCapture(event.pointerId);
    this.pointers.set(event.pointerId, { x: event.clientX, y: event.clientY });
    this.travelled = this.pointers.size > 1 ? Infinity : 0;
  }

  onMove(event) {
    const last = this.pointers.get(event.pointerId);
    if (!last) {
      const box = this.boxAt(event);
      this.canvas.style.cursor = box ? "pointer" : "";
      this.canvas.title = box?.label ?? "";
      return;
    }
    const now = { x: event.clientX, y: event.clientY };
    const apart = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
    const other = [...this.pointers.values()].find((pointer) => pointer !== last);
    this.pointers.set(event.pointerId, now);
    this.travelled += apart(now, last);
    if (other) this.zoomBy(apart(now, other) / apart(last, other) || 1);
    else this.moveTo(this.centre.x - (now.x - last.x) / this.zoom, this.centre.y - (now.y - last.y) / this.zoom);
  }

  onRelease(event) {
    if (!this.pointers.delete(event.pointerId) || this.travelled > DRAG_PIXELS) return;
    const box = this.boxAt(event);
    if (box && this.inline) this.open(box);
    else this.pick(box);
  }

  redraw() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      if (this.canvas.isConnected) new GraphPainter(this).paint();
    });
  }
}
