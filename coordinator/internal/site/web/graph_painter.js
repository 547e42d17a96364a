// Draws one frame of a Graph in the style sheet's colours.

/** With more edges than this, they are faint until a box is picked. */
const CROWDED_EDGES = 300;

class GraphPainter {
  constructor(graph) {
    Object.assign(this, { graph, pen: graph.pen, sight: graph.sight, colors: new Map() });
  }

  /** Resolves a colour of the style sheet, which a canvas cannot do itself. */
  color(name) {
    if (!this.colors.has(name)) {
      this.graph.canvas.style.color = `var(--${name})`;
      this.colors.set(name, getComputedStyle(this.graph.canvas).color);
    }
    return this.colors.get(name);
  }

  paint() {
    const { graph, pen, sight } = this;
    const { canvas, above, below } = graph;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    const scale = graph.zoom * devicePixelRatio;
    pen.setTransform(scale, 0, 0, scale, -sight.left * scale, -sight.top * scale);

    const isLit = ({ from, to }) => above && (above.has(to) || below.has(from));
    const faintness = clamp(Math.sqrt(CROWDED_EDGES / graph.edges.length) / 2, 0.12, 0.6);
    // A line of one device pixel is drawn many times faster than a wider one.
    pen.lineWidth = graph.edges.length > CROWDED_EDGES ? 1 / scale : 1.25;
    this.edges(graph.edges.filter((edge) => !isLit(edge)), "muted", above ? faintness / 3 : faintness);
    this.edges(graph.edges.filter(isLit), "accent", 0.9);

    pen.font = graph.font;
    pen.textBaseline = "middle";
    for (const box of graph.boxes) {
      if (this.inSight(box.x, box.x + box.width, box.y, box.y)) this.box(box, !above || above.has(box) || below.has(box) ? 1 : 0.45);
    }
  }

  inSight(left, right, top, bottom) {
    const { sight } = this;
    return right >= sight.left && left <= sight.right && bottom + BOX_HEIGHT >= sight.top && top - BOX_HEIGHT <= sight.bottom;
  }

  edges(edges, color, opacity) {
    const { pen } = this;
    pen.strokeStyle = pen.fillStyle = this.color(color);
    pen.globalAlpha = opacity;
    for (const { from, to, lanes } of edges) {
      const spans = this.inSight(Math.min(from.x, to.x), Math.max(from.x + from.width, to.x), Math.min(from.y, to.y), Math.max(from.y, to.y));
      if (!spans && lanes.length === 0) continue;
      const arrow = 6;
      let [x, y] = [from.x + from.width, from.y];
      pen.beginPath();
      pen.moveTo(x, y);
      for (const next of [...lanes, { x: to.x - arrow, y: to.y, width: 0 }]) {
        const bend = Math.max(next.x - x, COLUMN_GAP) / 2;
        pen.bezierCurveTo(x + bend, y, next.x - bend, next.y, next.x, next.y);
        [x, y] = [next.x + next.width, next.y];
        pen.lineTo(x, y);
      }
      pen.stroke();
      if (this.graph.zoom < LEGIBLE_ZOOM) continue;
      pen.beginPath();
      pen.moveTo(to.x, y);
      pen.lineTo(x, y - arrow * 0.6);
      pen.lineTo(x, y + arrow * 0.6);
      pen.fill();
    }
  }

  box(box, opacity) {
    const { pen, graph } = this;
    const [top, color] = [box.y - BOX_HEIGHT / 2, box.color ?? this.color(box.kind)];
    const fillWith = (style, alpha) => {
      pen.fillStyle = style;
      pen.globalAlpha = alpha;
      pen.fill();
    };
    pen.beginPath();
    if (graph.zoom < LEGIBLE_ZOOM) {
      pen.rect(box.x, top, box.width, BOX_HEIGHT);
      fillWith(color, opacity);
      return;
    }
    const marked = box === graph.picked || box.central;
    pen.roundRect(box.x, top, box.width, BOX_HEIGHT, 7);
    fillWith(this.color("surface"), 1);
    fillWith(color, opacity * (marked || box.color ? 0.28 : 0.1));
    pen.globalAlpha = opacity;
    pen.strokeStyle = box === graph.picked ? this.color("text") : color;
    pen.lineWidth = marked ? 2 : 1;
    pen.setLineDash(box.dashed ? [4, 3] : []);
    pen.stroke();
    pen.fillStyle = this.color("text");
    pen.fillText(box.text, box.x + LABEL_INSET, box.y + 0.5);
  }
}
