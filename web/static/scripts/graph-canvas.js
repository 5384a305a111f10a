// Dots and lines on a canvas that can be moved and zoomed. It knows nothing of pages: graph.js says how each looks.

const CANVAS_ZOOMS = [0.5, 100];
const CANVAS_ZOOM_STEP = 1.5;
const CANVAS_MOST_SCALE = 2.5; // when it is fitted, or two pages would stand in opposite corners
const CANVAS_LINES_IN_MOTION = 1000; // if more are in view, faint lines and most arrows wait until it stands still
const CANVAS_LINES_PER_STROKE = 50; // a long path costs more than its parts
const CANVAS_GLIDE_MILLISECONDS = 250;
const CANVAS_REST_MILLISECONDS = 120;

const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

/**
 * A dot has a `size` and a `look`: `{colour, ringed, raised}`. A line has the dots `from` and `to` and a `look`:
 * `{colour, width, faint, raised, head, tail, label}`. What has no look is hidden. Each drawing leaves in a dot where it
 * is on the screen, as `left`, `top` and `radius`.
 * It calls `on.click` with a dot or null, `on.open` with a dot, `on.hover` when `hovered` changes, and `on.drawn` with
 * whether the view is moving.
 */
class GraphCanvas {
  constructor(holder, dots, lines, { calm, dragsDots, on }) {
    Object.assign(this, { holder, dots, lines, calm, dragsDots, on });
    this.canvas = document.createElement("canvas");
    this.pen = this.canvas.getContext("2d");
    if (!this.pen) throw new Error("This browser can’t draw the graph.");
    this.view = { x: 0, y: 0, zoom: 1 }; // the point in the middle, and 1 for a zoom that fits everything
    this.hovered = null;
    this.moving = false;
    this.rest = afterPause(CANVAS_REST_MILLISECONDS, async () => this.redraw({ moving: false }));
    this.listenToPointers();
    this.listenToKeys();
    new ResizeObserver(() => this.redraw()).observe(holder);
  }

  /** Takes the dots' places, as x and y of each, and centres them. */
  place(places, { moving }) {
    const [xs, ys] = [0, 1].map((axis) => places.filter((_, at) => at % 2 === axis).sort());
    const middle = (sorted) => (sorted[0] + sorted.at(-1)) / 2;
    this.span = { x: xs.at(-1) - xs[0], y: ys.at(-1) - ys[0] };
    this.dots.forEach((dot, at) => Object.assign(dot, { x: places[2 * at] - middle(xs), y: places[2 * at + 1] - middle(ys) }));
    if (!this.canvas.isConnected) this.holder.append(this.canvas);
    this.moving = moving;
    this.draw();
  }

  /** Pixels for each unit of the layout. */
  scaleAt(zoom) {
    const { clientWidth: width, clientHeight: height } = this.holder;
    const margins = 2 * Math.min(60, width / 10);
    return zoom * Math.min((width - margins) / this.span.x, (height - margins) / this.span.y, CANVAS_MOST_SCALE);
  }

  redraw({ moving = this.moving } = {}) {
    this.moving = moving;
    this.frame ||= requestAnimationFrame(() => {
      this.frame = 0;
      if (this.span) this.draw();
    });
  }

  draw() {
    const { canvas, pen, view } = this;
    const { clientWidth: width, clientHeight: height } = this.holder;
    const [scale, growth] = [this.scaleAt(view.zoom), view.zoom ** 0.4];
    for (const dot of this.dots) {
      dot.left = width / 2 + (dot.x - view.x) * scale;
      dot.top = height / 2 + (dot.y - view.y) * scale;
      dot.radius = dot.size * growth;
      // A bit for each side of the screen that it is beyond. A line whose ends share one can't be seen.
      dot.beyond = (dot.left < -dot.radius) | ((dot.left > width + dot.radius) << 1) | ((dot.top < -dot.radius) << 2) | ((dot.top > height + dot.radius) << 3);
    }
    const dots = this.dots.filter((dot) => dot.look && !dot.beyond);
    let lines = this.lines.filter(({ look, from, to }) => look && !(from.beyond & to.beyond));
    const hurried = this.moving && lines.length > CANVAS_LINES_IN_MOTION;
    if (hurried) lines = lines.filter(({ look }) => !look.faint);

    const pixels = [width, height].map((length) => Math.round(length * devicePixelRatio));
    if (canvas.width !== pixels[0] || canvas.height !== pixels[1]) [canvas.width, canvas.height] = pixels;
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.clearRect(0, 0, width, height);
    for (const raised of [false, true]) {
      const layer = lines.filter(({ look }) => look.raised === raised);
      this.drawLines(layer);
      if (raised || !hurried) layer.forEach(this.decorateLine, this);
      for (const dot of dots) if (dot.look.raised === raised) this.drawDot(dot);
    }
    this.on.drawn(this.moving);
  }

  drawDot(dot) {
    const { pen, colours } = this;
    const disc = (radius, colour) => {
      pen.beginPath();
      pen.arc(dot.left, dot.top, radius, 0, 2 * Math.PI);
      pen.fillStyle = colour;
      pen.fill();
    };
    if (dot.look.ringed) {
      disc(dot.radius + 4, colours.ink);
      disc(dot.radius + 2.5, colours.paper);
    }
    disc(dot.radius, dot.look.colour);
  }

  drawLines(lines) {
    const { pen } = this;
    let last = {};
    pen.beginPath();
    lines.forEach(({ from, to, look }, at) => {
      if (look.colour !== last.colour || look.width !== last.width || at % CANVAS_LINES_PER_STROKE === 0) {
        pen.stroke();
        pen.beginPath();
        pen.strokeStyle = look.colour;
        // Up to one of the screen's own pixels wide, a line is drawn many times faster.
        pen.lineWidth = look.faint ? Math.min(look.width, 1 / devicePixelRatio) : look.width;
        last = look;
      }
      pen.moveTo(from.left, from.top);
      pen.lineTo(to.left, to.top);
    });
    pen.stroke();
  }

  decorateLine({ from, to, look }) {
    if (look.head) this.drawArrow(from, to, look);
    if (look.tail) this.drawArrow(to, from, look);
    if (look.label) this.drawLabel(from, to, look.label);
  }

  drawArrow(from, to, { colour, width }) {
    const { pen } = this;
    const distance = Math.hypot(to.left - from.left, to.top - from.top);
    const [dx, dy] = [(to.left - from.left) / distance, (to.top - from.top) / distance];
    const [tip, length, half] = [to.radius + (to.look.ringed ? 4 : 0), 2 + 4.5 * width, 1 + 2 * width];
    const corner = (back, aside) => pen.lineTo(to.left - dx * back - dy * aside, to.top - dy * back + dx * aside);
    pen.beginPath();
    corner(tip, 0);
    corner(tip + length, half);
    corner(tip + length, -half);
    pen.fillStyle = colour;
    pen.fill();
  }

  /** Writes along a line, the right way up, if there is room. */
  drawLabel(from, to, label) {
    const { pen, colours } = this;
    const [dx, dy] = [to.left - from.left, to.top - from.top];
    pen.font = `12px ${this.fontFamily}`;
    if (pen.measureText(label).width > Math.hypot(dx, dy) - from.radius - to.radius - 8) return;
    pen.save();
    pen.translate(from.left + dx / 2, from.top + dy / 2);
    pen.rotate(Math.atan(dy / dx));
    Object.assign(pen, { textAlign: "center", lineJoin: "round", lineWidth: 3, strokeStyle: colours.paper, fillStyle: colours.quiet });
    pen.strokeText(label, 0, -5);
    pen.fillText(label, 0, -5);
    pen.restore();
  }

  moveTo(view) {
    cancelAnimationFrame(this.gliding);
    this.view = view;
    this.goal = null;
    this.redraw({ moving: true });
    this.rest();
  }

  glideTo(goal) {
    if (this.calm) return this.moveTo(goal);
    const [from, started] = [this.view, performance.now()];
    const advance = () => {
      const share = 1 - (1 - Math.min((performance.now() - started) / CANVAS_GLIDE_MILLISECONDS, 1)) ** 2;
      const between = (one, other) => one + (other - one) * share;
      // The width of what is seen changes evenly, which keeps the point that is zoomed at in its place.
      this.moveTo({ x: between(from.x, goal.x), y: between(from.y, goal.y), zoom: 1 / between(1 / from.zoom, 1 / goal.zoom) });
      if (share < 1) [this.goal, this.gliding] = [goal, requestAnimationFrame(advance)];
    };
    advance();
  }

  /** The view after a move by so many pixels. */
  shifted(dx, dy) {
    const { x, y, zoom } = this.view;
    const scale = this.scaleAt(zoom);
    return { x: x + dx / scale, y: y + dy / scale, zoom };
  }

  /** The view after a zoom that leaves one point of the screen, by default its middle, where it is. */
  zoomed(factor, point, view = this.view) {
    const zoom = clamp(view.zoom * factor, ...CANVAS_ZOOMS);
    const drift = 1 / this.scaleAt(view.zoom) - 1 / this.scaleAt(zoom);
    const [dx, dy] = point ? [point.left - this.holder.clientWidth / 2, point.top - this.holder.clientHeight / 2] : [0, 0];
    return { x: view.x + dx * drift, y: view.y + dy * drift, zoom };
  }

  /** "in", "out" or "fit". Quick presses add up. */
  zoom(way) {
    const factor = way === "in" ? CANVAS_ZOOM_STEP : 1 / CANVAS_ZOOM_STEP;
    this.glideTo(way === "fit" ? { x: 0, y: 0, zoom: 1 } : this.zoomed(factor, null, this.goal ?? this.view));
  }

  /** Centres on a dot, with all that is within `reach` of it in sight. */
  closeIn({ x, y }, reach) {
    const room = 0.4 * Math.min(this.holder.clientWidth, this.holder.clientHeight);
    this.glideTo({ x, y, zoom: clamp(room / (reach * this.scaleAt(1)), 1, 20) });
  }

  /** The nearest dot that is at most `slack` pixels from a point. */
  dotAt({ left, top }, slack) {
    let nearest = null;
    for (const dot of this.dots) {
      const gap = dot.look && !dot.beyond ? Math.hypot(dot.left - left, dot.top - top) - dot.radius : Infinity;
      if (gap <= slack) [nearest, slack] = [dot, gap];
    }
    return nearest;
  }

  hover(dot) {
    if (dot === this.hovered) return;
    this.hovered = dot;
    this.canvas.style.cursor = dot ? "pointer" : "";
    this.on.hover();
  }

  listenToPointers() {
    const { canvas } = this;
    const pressed = new Map(); // where each finger is, or the mouse while its button is down
    let travel = 0;
    let held = null;
    let byTouch = false;
    const pointOf = ({ offsetX, offsetY }) => ({ left: offsetX, top: offsetY });
    const dotUnder = (event) => this.dotAt(pointOf(event), byTouch ? 12 : 3);
    const apart = (one, other) => Math.hypot(one.left - other.left, one.top - other.top);
    const isDrag = () => travel > 5;

    canvas.onpointerdown = (event) => {
      if (event.button) return;
      canvas.setPointerCapture(event.pointerId);
      byTouch = event.pointerType === "touch";
      if (!pressed.size) travel = 0;
      held = this.dragsDots && !pressed.size ? dotUnder(event) : null;
      pressed.set(event.pointerId, pointOf(event));
    };
    canvas.onpointermove = (event) => {
      const [before, now] = [pressed.get(event.pointerId), pointOf(event)];
      if (!before) return this.hover(dotUnder(event));
      pressed.set(event.pointerId, now);
      travel += apart(before, now);
      const [dx, dy] = [now.left - before.left, now.top - before.top];
      const otherFinger = [...pressed.values()].find((point) => point !== now);
      if (otherFinger) {
        const middle = { left: (now.left + otherFinger.left) / 2, top: (now.top + otherFinger.top) / 2 };
        this.moveTo(this.zoomed(apart(now, otherFinger) / apart(before, otherFinger) || 1, middle, this.shifted(-dx / 2, -dy / 2)));
      } else if (isDrag() && held) {
        const scale = this.scaleAt(this.view.zoom);
        Object.assign(held, { x: held.x + dx / scale, y: held.y + dy / scale });
        this.moveTo(this.view);
      } else if (isDrag()) {
        this.moveTo(this.shifted(-dx, -dy));
      }
    };
    canvas.onpointerup = canvas.onpointercancel = (event) => {
      if (pressed.delete(event.pointerId) && event.type === "pointerup" && !pressed.size && !isDrag()) this.on.click(dotUnder(event));
    };
    canvas.onpointerleave = () => this.hover(null);
    canvas.ondblclick = (event) => {
      const dot = dotUnder(event);
      if (dot) this.on.open(dot);
      else this.glideTo(this.zoomed(CANVAS_ZOOM_STEP ** 2, pointOf(event)));
    };
    canvas.onwheel = (event) => {
      event.preventDefault();
      // A wheel may count in lines, and a pinch on a touchpad comes as small steps with Ctrl.
      const pixels = event.deltaY * (event.deltaMode ? 30 : event.ctrlKey ? 4 : 1);
      this.moveTo(this.zoomed(2 ** (-clamp(pixels, -150, 150) / 200), pointOf(event)));
    };
  }

  listenToKeys() {
    this.holder.onkeydown = (event) => {
      const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
      const way = { "+": "in", "=": "in", "-": "out", 0: "fit" }[event.key];
      if (!(step || way) || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      if (way) this.zoom(way);
      else this.moveTo(this.shifted(...step.map((sign) => (sign * this.holder.clientHeight) / 10)));
    };
  }
}
