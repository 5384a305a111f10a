// The graph's screen: its data, filters, names and side panel. graph-canvas.js draws, and graph-layout.js arranges.

const GRAPH_MATCHES = 8;
const GRAPH_LINKS_LISTED = 30;
const GRAPH_IS_LARGE = 1000;
const GRAPH_FEW_LINKS = 60;
const GRAPH_NAMES = 60;
const GRAPH_LABEL_SIZE = 13; // as in graph.css

const graphElement = (tag, properties, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};

async function loadGraph(url) {
  const response = await fetch(url).catch(() => Promise.reject(new Error(UNREACHABLE)));
  if (!response.ok) throw new Error(refusalIn(parseHtml(await response.text())));
  return response.json();
}

/** A dot for each page. Links between two pages share one line, whichever way they point. */
function buildGraph({ nodes, edges }) {
  const dots = new Map();
  for (const [index, { id, title, type, status }] of nodes.entries()) {
    const short = title.length > 40 ? `${[...title].slice(0, 39).join("")}…` : title;
    dots.set(id, { index, id, title, short, kind: type, status, lines: new Map() }); // by the dot at the other end
  }
  const lines = [];
  for (const { source, target, relation } of edges) {
    const [from, to] = [dots.get(source), dots.get(target)];
    if (!from.lines.has(to)) {
      lines.push({ from, to, forth: [], back: [] });
      from.lines.set(to, lines.at(-1));
      to.lines.set(from, lines.at(-1));
    }
    const line = from.lines.get(to);
    (line.from === from ? line.forth : line.back).push(relation);
  }
  const [least, most] = dots.size > GRAPH_IS_LARGE ? [1.2, 12] : dots.size > 250 ? [2.4, 13] : dots.size > 50 ? [3.5, 14] : [6, 16];
  for (const dot of dots.values()) dot.size = Math.min(least * (1 + Math.sqrt(dot.lines.size) / 3), most);
  return { dots: [...dots.values()], lines };
}

class GraphScreen {
  constructor(root, data) {
    Object.assign(this, { root, chosen: null, named: [] }, buildGraph(data));
    this.large = this.dots.length > GRAPH_IS_LARGE;
    this.centre = this.dots.find(({ id }) => id === root.dataset.centre);
    this.part = (selector) => root.querySelector(selector);
    this.calm = matchMedia("(prefers-reduced-motion: reduce)").matches;
    this.canvas = new GraphCanvas(this.part(".graph-canvas"), this.dots, this.lines, {
      calm: this.calm,
      dragsDots: !this.large,
      on: {
        click: (dot) => this.choose(dot),
        open: ({ id }) => location.assign(`/pages/${id}`),
        hover: () => this.showNames(),
        drawn: (moving) => {
          if (!moving) this.chooseNames();
          this.showNames();
        },
      },
    });
    this.fillFilters(data);
    this.readColours();
    this.paint();
  }

  fillFilters({ nodes, edges }) {
    for (const box of this.root.querySelectorAll("fieldset input")) {
      const count = nodes.filter(({ type }) => type === box.value).length;
      box.parentElement.hidden = !count;
      box.parentElement.querySelector("[data-count]").textContent = count.toLocaleString("en");
    }
    const relations = [...new Set(edges.map(({ relation }) => relation))].sort();
    this.part("[data-relation]").append(...relations.map((name) => new Option(name === "link" ? "Plain links" : name, name)));
  }

  layOut() {
    const worker = new Worker(this.root.dataset.layout);
    this.part(".graph-state").textContent = "Arranging…";
    worker.postMessage({
      radii: this.dots.map(({ size }) => size),
      pairs: this.lines.map(({ from, to }) => [from.index, to.index]),
      centre: this.centre?.index,
      large: this.large,
      showsSteps: !this.calm,
    });
    return new Promise((resolve, reject) => {
      let latest;
      let listening = false;
      // A slow screen skips steps instead of falling behind.
      const show = () => {
        const { places, done } = latest;
        latest = null;
        this.canvas.place(places, { moving: !done });
        if (!listening) this.listen();
        listening = true;
        if (done) resolve();
      };
      worker.onerror = () => reject(new Error("The pages could not be arranged. Reload to try again."));
      worker.onmessage = ({ data }) => {
        if (!latest) requestAnimationFrame(() => Promise.resolve().then(show).catch(reject));
        latest = data;
        if (data.done) worker.terminate();
      };
    });
  }

  /** A canvas knows neither CSS variables nor light-dark(), so an element works each colour out. */
  readColours() {
    const probe = this.root.appendChild(document.createElement("span"));
    const variable = (name) => ((probe.style.color = `var(--${name})`), getComputedStyle(probe).color);
    this.colours = Object.fromEntries(["ink", "quiet", "edge", "line", "paper"].map((name) => [name, variable(name)]));
    for (const dot of this.root.querySelectorAll(".dot")) this.colours[dot.classList[1]] = getComputedStyle(dot).color;
    probe.remove();
    Object.assign(this.canvas, { colours: this.colours, fontFamily: getComputedStyle(this.root).fontFamily });
  }

  /** Works out how everything looks, from the theme, the filters and the chosen page. */
  paint() {
    const { colours, chosen, lines } = this;
    const kinds = new Set([...this.root.querySelectorAll("fieldset :checked")].map(({ value }) => value));
    const wanted = this.part("[data-relation]").value;
    const linked = new Set();
    const near = new Set([chosen]);
    const labelled = (chosen ? chosen.lines.size : lines.length) <= GRAPH_FEW_LINKS;
    const faint = { colour: this.large ? colours.edge : colours.line, width: this.large ? 0.4 : 1, faint: true, raised: false };
    for (const line of lines) {
      const { from, to } = line;
      const [forth, back] = [line.forth, line.back].map((all) => all.filter((name) => !wanted || name === wanted));
      line.look = null;
      if (!(forth.length + back.length && kinds.has(from.kind) && kinds.has(to.kind))) continue;
      const lit = from === chosen || to === chosen;
      linked.add(from).add(to);
      if (lit) near.add(from).add(to);
      line.look = faint;
      if (chosen ? !lit : this.large) continue;
      const typed = [...new Set([...forth, ...back])].filter((name) => name !== "link");
      line.look = {
        colour: lit || typed.length ? colours.quiet : colours.edge,
        width: lit || lines.length <= GRAPH_FEW_LINKS ? 1.5 : 0.7,
        faint: false,
        raised: lit,
        head: forth.length > 0,
        tail: back.length > 0,
        label: labelled ? typed.join(", ") : "",
      };
    }
    for (const dot of this.dots) {
      const faded = Boolean(chosen) && !near.has(dot);
      const colour = faded || dot.status === "archived" ? colours.edge : colours[dot.kind];
      const shown = kinds.has(dot.kind) && (!wanted || linked.has(dot));
      dot.look = shown ? { colour, faded, raised: near.has(dot), ringed: dot === (chosen ?? this.centre) } : null;
    }
    this.canvas.redraw();
  }

  /** Chooses the most linked pages in view for naming, as many as fit. */
  chooseNames() {
    const width = this.canvas.holder.clientWidth;
    const ruler = this.canvas.pen;
    ruler.font = `${GRAPH_LABEL_SIZE}px ${this.canvas.fontFamily}`;
    const candidates = this.dots.filter(({ look, beyond }) => look && !look.faded && !beyond);
    candidates.sort((one, other) => other.look.ringed - one.look.ringed || other.size - one.size);
    const room = this.dots.length > 50 && !this.chosen ? 32 : 3; // a crowd must still show between the names
    const taken = [];
    this.named = [];
    for (const dot of candidates) {
      const half = (dot.nameWidth ??= ruler.measureText(dot.short).width) / 2;
      const box = { x: clamp(dot.left, half, width - half), y: dot.top + dot.radius, half: half + room };
      const overlaps = (other) => Math.abs(other.x - box.x) < other.half + box.half && Math.abs(other.y - box.y) < GRAPH_LABEL_SIZE + room;
      if (taken.some(overlaps)) continue;
      taken.push(box);
      if (dot.look.ringed) taken.push({ x: dot.left, y: dot.top - GRAPH_LABEL_SIZE, half: dot.size }); // nor may a name hide its dot
      if (this.named.push(dot) === GRAPH_NAMES) break;
    }
  }

  /** The names and the hovered dot's ring are elements, so that moving the mouse doesn't draw every link again. */
  showNames() {
    const { hovered, holder } = this.canvas;
    const width = holder.clientWidth;
    const dots = [...new Set([...this.named, hovered])].filter((dot) => dot?.look && !dot.beyond);
    const names = dots.map((dot) => {
      const name = graphElement("span", { dir: "auto" }, dot === hovered ? dot.title : dot.short);
      name.style.translate = `clamp(0px, ${dot.left}px - 50%, ${width}px - 100%) ${dot.top + dot.radius + 4}px`;
      name.classList.toggle("hovered", dot === hovered);
      return name;
    });
    if (dots.includes(hovered)) {
      const ring = graphElement("i");
      Object.assign(ring.style, { left: `${hovered.left}px`, top: `${hovered.top}px`, padding: `${hovered.radius + 2.5}px` });
      names.push(ring);
    }
    this.part(".graph-names").replaceChildren(...names);
  }

  goTo(dot) {
    const distances = [...dot.lines.keys()].map(({ x, y }) => Math.hypot(x - dot.x, y - dot.y));
    // Near enough to tell its neighbours apart, even if the furthest few are then out of sight.
    const reach = distances.sort((one, other) => one - other)[Math.floor(distances.length * 0.75)] ?? 150;
    if (this.dots.length > 25) this.canvas.closeIn(dot, reach);
    this.choose(dot);
    this.part("[data-chosen] a").focus({ preventScroll: true });
  }

  listen() {
    for (const button of this.root.querySelectorAll("[data-zoom]")) button.onclick = () => this.canvas.zoom(button.dataset.zoom);
    this.root.addEventListener("keydown", ({ key }) => key === "Escape" && this.choose(null));
    this.root.addEventListener("change", ({ target }) => target.matches("select, [type=checkbox]") && this.paint());
    const find = this.part("[data-find]");
    find.oninput = () => this.offer(find.value);
    find.onkeydown = (event) => {
      if (event.key !== "Enter" || event.isComposing) return;
      event.preventDefault(); // or the key would go on to open the page that takes the focus
      this.offer(find.value);
      this.part("[data-chosen] button")?.click();
    };
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
      this.readColours();
      this.paint();
    });
  }

  buttonFor(dot, relations = []) {
    const badges = relations.filter((name) => name !== "link").flatMap((name) => [graphElement("span", { className: "badge" }, name), " "]);
    const title = graphElement("bdi", {}, dot.title);
    return graphElement("button", { className: "bare", onclick: () => this.goTo(dot) }, ...badges, title);
  }

  /** Pages with these letters in their title, whatever their case and accents; those that start with them first. */
  offer(typed) {
    const fold = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
    const wanted = fold(typed.trim());
    this.titles ??= this.dots.map((dot) => [dot, fold(dot.title)]);
    const matches = this.titles
      .filter(([, title]) => wanted && title.includes(wanted))
      .sort(([, one], [, other]) => other.startsWith(wanted) - one.startsWith(wanted) || one.length - other.length)
      .slice(0, GRAPH_MATCHES)
      .map(([dot]) => this.buttonFor(dot));
    const nothing = wanted && !matches.length ? [graphElement("p", { className: "quiet" }, "No page here has that in its title.")] : [];
    this.part("[data-chosen]").replaceChildren(...matches, ...nothing);
  }

  choose(dot) {
    const panel = this.part("[data-chosen]");
    panel.replaceChildren();
    if (dot !== this.chosen) {
      this.chosen = dot;
      this.paint();
    }
    if (!dot) return;
    const { id, title, kind, status } = dot;
    const [outgoing, incoming] = [[], []];
    for (const [other, { from, forth, back }] of dot.lines) {
      const [out, into] = from === dot ? [forth, back] : [back, forth];
      if (out.length) outgoing.push([other, out]);
      if (into.length) incoming.push([other, into]);
    }
    const around = graphElement("a", { href: `/pages/${id}/graph` }, "Around it →");
    panel.append(
      graphElement("h2", { dir: "auto" }, graphElement("a", { href: `/pages/${id}` }, title)),
      graphElement("p", { className: "facts" }, graphElement("span", {}, kind[0].toUpperCase() + kind.slice(1) + (status === "active" ? "" : `, ${status}`)), around),
    );
    for (const [label, links] of [["Links to", outgoing], ["Linked from", incoming]]) {
      if (!links.length) continue;
      const count = links.length > GRAPH_LINKS_LISTED ? ` (${GRAPH_LINKS_LISTED} of ${links.length.toLocaleString("en")})` : "";
      panel.append(graphElement("p", { className: "label" }, label + count));
      panel.append(...links.slice(0, GRAPH_LINKS_LISTED).map(([other, relations]) => this.buttonFor(other, relations)));
    }
  }
}

async function showGraph(root) {
  try {
    const screen = new GraphScreen(root, await loadGraph(root.dataset.graph));
    await screen.layOut();
    const most = Number(root.dataset.most);
    const cut = most && screen.dots.length > most ? `The nearest ${most} pages are drawn. ` : "";
    screen.part(".graph-state").textContent = `${cut}Click a page to see its links, and twice to open it.`;
    root.dataset.drawn = screen.dots.length;
  } catch ({ message }) {
    root.replaceWith(graphElement("p", { className: "notice warn", role: "alert" }, `${message} The list below has the same links.`));
  }
}

document.querySelectorAll("[data-graph]").forEach(showGraph);
