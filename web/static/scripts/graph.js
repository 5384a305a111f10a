// Draws the graph with Sigma. The libraries are loaded only on the screens that have one.

const GRAPH_MATCHES = 8;
const GRAPH_LINKS_LISTED = 30;
const GRAPH_IS_LARGE = 1000;
const GRAPH_FEW_LINKS = 60;
const GRAPH_NAMES = 60;
// Without this hint Sigma repaints edges in place, and throws if a resize has just cleared their index.
const GRAPH_INDEX_AGAIN = { attributes: ["zIndex"] };
const GRAPH_LABEL_SIZE = 13; // as in graph.css

const graphElement = (tag, properties, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};

async function fetchForGraph(url) {
  const response = await fetch(url).catch(() => Promise.reject(new Error(UNREACHABLE)));
  if (!response.ok) throw new Error(refusalIn(parseHtml(await response.text())));
  return response;
}

/** A script's own error says nothing of its cause, so each is fetched first, which leaves it in the browser's cache. */
async function loadGraph({ graph, drawing, layout }) {
  const cached = async (url) => (await fetchForGraph(url)).blob();
  const [data] = await Promise.all([fetchForGraph(graph).then((found) => found.json()), cached(drawing), cached(layout)]);
  await new Promise((onload, reject) => {
    document.head.append(graphElement("script", { src: drawing, onload, onerror: () => reject(new Error(UNREACHABLE)) }));
  });
  return data;
}

/** Links between two pages share one line, whichever way they point. */
function buildGraph({ nodes, edges }) {
  const graph = new graphology.DirectedGraph();
  for (const { id, title, type, status } of nodes) {
    const short = title.length > 40 ? `${[...title].slice(0, 39).join("")}…` : title;
    graph.addNode(id, { title, short, kind: type, status, x: 0, y: 0 });
  }
  for (const { source, target, relation } of edges) {
    const isBack = graph.hasEdge(target, source);
    const edge = isBack ? graph.edge(target, source) : graph.mergeEdge(source, target)[0];
    graph.updateEdgeAttribute(edge, isBack ? "back" : "forth", (relations = []) => [...relations, relation]);
  }
  const [least, most] = graph.order > GRAPH_IS_LARGE ? [1.2, 12] : graph.order > 50 ? [3.5, 14] : [6, 16];
  graph.updateEachNodeAttributes((id, node) => ({ ...node, size: Math.min(least * (1 + Math.sqrt(graph.degree(id)) / 3), most) }));
  return graph;
}

class GraphScreen {
  constructor(root, data) {
    this.root = root;
    this.graph = buildGraph(data);
    this.large = this.graph.order > GRAPH_IS_LARGE;
    this.chosen = null;
    this.named = new Set();
    this.hovered = null;
    this.nameSoon = afterPause(120, async () => this.name());
    this.part = (selector) => root.querySelector(selector);
    this.calm = matchMedia("(prefers-reduced-motion: reduce)").matches;
    this.fillFilters(data);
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
    const { graph, root } = this;
    const index = new Map(graph.nodes().map((id, place) => [id, place]));
    const worker = new Worker(root.dataset.layout);
    this.part(".graph-state").textContent = "Arranging…";
    worker.postMessage({
      radii: graph.mapNodes((_, { size }) => size),
      pairs: graph.mapEdges((_, __, source, target) => [index.get(source), index.get(target)]),
      centre: index.get(root.dataset.centre),
      showsSteps: !this.calm,
    });
    return new Promise((resolve, reject) => {
      let latest;
      // A slow screen skips steps instead of falling behind.
      const show = () => {
        const { places, done } = latest;
        latest = null;
        graph.updateEachNodeAttributes((id, node) => ({ ...node, x: places[2 * index.get(id)], y: places[2 * index.get(id) + 1] }));
        if (!this.sigma) this.draw();
        if (done) resolve(this.name());
      };
      worker.onerror = () => reject(new Error("The pages could not be arranged. Reload to try again."));
      worker.onmessage = ({ data }) => {
        if (!latest) requestAnimationFrame(() => Promise.resolve().then(show).catch(reject));
        latest = data;
        if (data.done) worker.terminate();
      };
    });
  }

  /** WebGL knows neither CSS variables nor light-dark(), so an element works each colour out. */
  readColours() {
    const probe = this.root.appendChild(document.createElement("span"));
    const variable = (name) => ((probe.style.color = `var(--${name})`), getComputedStyle(probe).color);
    this.colours = Object.fromEntries(["ink", "quiet", "edge", "line", "paper"].map((name) => [name, variable(name)]));
    for (const dot of this.root.querySelectorAll(".dot")) this.colours[dot.classList[1]] = getComputedStyle(dot).color;
    probe.remove();
  }

  /** Works out how everything looks, from the theme, the filters and the chosen page. */
  paint() {
    const { graph, colours, chosen, large } = this;
    const kinds = new Set([...this.root.querySelectorAll("fieldset :checked")].map(({ value }) => value));
    const wanted = this.part("[data-relation]").value;
    const linked = new Set();
    const near = new Set([chosen]);
    graph.updateEachEdgeAttributes((_, edge, source, target, from, to) => {
      const [forth, back] = [edge.forth, edge.back ?? []].map((all) => all.filter((name) => !wanted || name === wanted));
      const shown = forth.length + back.length > 0 && kinds.has(from.kind) && kinds.has(to.kind);
      const lit = shown && (source === chosen || target === chosen);
      const typed = [...new Set([...forth, ...back])].filter((name) => name !== "link");
      if (shown) linked.add(source).add(target);
      if (lit) near.add(source).add(target);
      const detailed = chosen ? lit : !large;
      return Object.assign(edge, {
        visibility: shown ? "visible" : "hidden",
        depth: lit ? "topEdges" : "edges",
        color: lit || (detailed && typed.length) ? colours.quiet : detailed ? colours.edge : colours.line,
        size: !detailed ? 0.4 : lit || graph.size <= GRAPH_FEW_LINKS ? 1.8 : 1,
        head: detailed && forth.length ? "arrow" : "none",
        tail: detailed && back.length ? "arrow" : "none",
        label: detailed && (chosen ? graph.degree(chosen) : graph.size) <= GRAPH_FEW_LINKS ? typed.join(", ") : "",
        labelColor: colours.quiet,
      });
    }, GRAPH_INDEX_AGAIN);
    graph.updateEachNodeAttributes((id, node) => {
      const faded = chosen && !near.has(id);
      return Object.assign(node, {
        visibility: kinds.has(node.kind) && (!wanted || linked.has(id)) ? "visible" : "hidden",
        depth: chosen && !faded ? "topNodes" : "nodes",
        color: faded || node.status === "archived" ? colours.edge : colours[node.kind],
        faded,
        ink: colours.ink,
        paper: colours.paper,
        marked: id === (chosen ?? this.root.dataset.centre) ? "visible" : "hidden",
      });
    });
    if (this.sigma) this.nameSoon();
  }

  /**
   * Names the most linked pages in view, as many as fit. The names are elements: Sigma's own overlap, and are set
   * letter by letter, which garbles Arabic or Hindi.
   */
  name() {
    const { graph, sigma } = this;
    const { width, height } = sigma.getDimensions();
    const ruler = document.createElement("canvas").getContext("2d");
    ruler.font = `${GRAPH_LABEL_SIZE}px ${getComputedStyle(this.root).fontFamily}`;
    const weight = ({ marked, size }) => (marked === "visible" ? Infinity : size);
    const candidates = graph.filterNodes((_, { visibility, faded }) => visibility === "visible" && !faded);
    candidates.sort((one, other) => weight(graph.getNodeAttributes(other)) - weight(graph.getNodeAttributes(one)));
    const room = graph.order > 50 && !this.chosen ? 32 : 3; // a crowd must still show between the names
    const named = new Set();
    const taken = [];
    for (const id of candidates) {
      const node = graph.getNodeAttributes(id);
      const { x, y } = sigma.graphToViewport(node);
      if (x < 0 || x > width || y < 0 || y > height) continue;
      const half = ruler.measureText(node.short).width / 2;
      const box = { x: Math.min(Math.max(x, half), width - half), y: y + sigma.scaleSize(node.size), half: half + room };
      const overlaps = (other) => Math.abs(other.x - box.x) < other.half + box.half && Math.abs(other.y - box.y) < GRAPH_LABEL_SIZE + room;
      if (taken.some(overlaps)) continue;
      taken.push(box);
      named.add(id);
      if (node.marked === "visible") taken.push({ x, y: y - GRAPH_LABEL_SIZE, half: node.size }); // nor may a name hide its dot
      if (named.size === GRAPH_NAMES) break;
    }
    this.named = named;
    this.showNames();
  }

  showNames() {
    const { width } = this.sigma.getDimensions();
    const names = [...new Set([...this.named, this.hovered].filter(Boolean))].map((id) => {
      const node = this.graph.getNodeAttributes(id);
      const { x, y } = this.sigma.graphToViewport(node);
      const name = graphElement("span", { dir: "auto" }, id === this.hovered ? node.title : node.short);
      name.hidden = x < 0 || x > width;
      name.style.translate = `clamp(0px, ${x}px - 50%, ${width}px - 100%) ${y + this.sigma.scaleSize(node.size) + 3}px`;
      name.classList.toggle("hovered", id === this.hovered);
      return name;
    });
    this.part(".graph-names").replaceChildren(...names);
  }

  draw() {
    this.readColours();
    this.paint();
    const bound = (...names) => Object.fromEntries(names.map((name) => [name, { attribute: name }]));
    try {
      this.sigma = new Sigma(this.graph, this.part(".graph-canvas"), {
        primitives: { edges: { extremities: [Sigma.rendering.extremityArrow({ lengthRatio: 6, widthRatio: 5 })] } },
        styles: {
          nodes: [
            {
              ...bound("x", "y", "size", "color", "visibility", "depth"),
              labelPosition: "below",
              cursor: "pointer",
              backdropVisibility: { attribute: "marked" },
              backdropColor: { attribute: "paper" },
              backdropBorderColor: { attribute: "ink" },
              backdropBorderWidth: 1.5,
              backdropArea: "node",
              backdropPadding: 3,
              backdropShadowBlur: 0,
            },
            { whenState: "isHovered", then: { backdropVisibility: "visible", depth: "topNodes" } },
          ],
          edges: {
            ...bound("size", "color", "visibility", "depth", "head", "tail", "label", "labelColor"),
            labelVisibility: { whenData: "label", then: "visible", else: "hidden" },
            labelSize: 12,
            labelPosition: "above",
          },
        },
        settings: {
          itemSizesReference: "screen",
          renderEdgeLabels: true,
          hideEdgesOnMove: this.large,
          minEdgeThickness: 0.5,
          nodePickingPadding: 3,
          stagePadding: Math.min(80, this.root.clientWidth / 8),
          minCameraRatio: 0.01,
          maxCameraRatio: 2,
          enableCameraRotation: false,
          enableNodeDrag: !this.large,
        },
      });
    } catch (cause) {
      throw new Error("This browser can’t draw the graph, which needs WebGL 2.", { cause });
    }
    this.listen();
  }

  listen() {
    const camera = this.sigma.getCamera();
    const motion = { duration: this.calm ? 1 : 250 };
    camera.on("updated", this.nameSoon);
    this.sigma.on("resize", this.nameSoon).on("nodeDragEnd", this.nameSoon);
    const hover = (id) => ((this.hovered = id), this.showNames());
    this.sigma.on("afterRender", () => this.showNames());
    this.sigma.on("enterNode", ({ node }) => hover(node)).on("leaveNode", () => hover(null));
    this.sigma.on("clickNode", ({ node }) => this.choose(node));
    this.sigma.on("clickStage", () => this.choose(null));
    this.sigma.on("doubleClickNode", ({ node }) => location.assign(`/pages/${node}`));
    this.goTo = (id) => {
      const { x, y } = this.sigma.getNodeDisplayData(id);
      const distances = this.graph.mapNeighbors(id, (other) => {
        const place = this.sigma.getNodeDisplayData(other);
        return Math.hypot(place.x - x, place.y - y);
      });
      // Near enough to tell its neighbours apart, even if the furthest few are then out of sight.
      const reach = distances.sort((one, other) => one - other)[Math.floor(distances.length * 0.75)] ?? 0.1;
      if (this.graph.order > 25) camera.animate({ x, y, ratio: Math.min(Math.max(2.5 * reach, 0.05), 1) }, motion);
      this.choose(id);
      this.part("[data-chosen] a").focus({ preventScroll: true });
    };
    for (const button of this.root.querySelectorAll("[data-zoom]")) button.onclick = () => camera[button.dataset.zoom](motion);
    this.part(".graph-canvas").onkeydown = (event) => {
      const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] }[event.key];
      const zoom = { "+": "zoomIn", "=": "zoomIn", "-": "zoomOut", 0: "reset" }[event.key];
      if (!(step || zoom) || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      if (zoom) camera[zoom](motion);
      else camera.setState({ x: camera.x + (step[0] * camera.ratio) / 10, y: camera.y + (step[1] * camera.ratio) / 10 });
    };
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

  buttonFor(id, relations = []) {
    const badges = relations.filter((name) => name !== "link").flatMap((name) => [graphElement("span", { className: "badge" }, name), " "]);
    const title = graphElement("bdi", {}, this.graph.getNodeAttribute(id, "title"));
    return graphElement("button", { className: "bare", onclick: () => this.goTo(id) }, ...badges, title);
  }

  /** Pages with these letters in their title, whatever their case and accents; those that start with them first. */
  offer(typed) {
    const fold = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
    const wanted = fold(typed.trim());
    this.titles ??= this.graph.mapNodes((id, { title }) => [id, fold(title)]);
    const matches = this.titles
      .filter(([, title]) => wanted && title.includes(wanted))
      .sort(([, one], [, other]) => other.startsWith(wanted) - one.startsWith(wanted) || one.length - other.length)
      .slice(0, GRAPH_MATCHES)
      .map(([id]) => this.buttonFor(id));
    const nothing = wanted && !matches.length ? [graphElement("p", { className: "quiet" }, "No page here has that in its title.")] : [];
    this.part("[data-chosen]").replaceChildren(...matches, ...nothing);
  }

  choose(id) {
    const panel = this.part("[data-chosen]");
    panel.replaceChildren();
    if (id !== this.chosen) {
      this.chosen = id;
      this.paint();
    }
    if (!id) return;
    const { title, kind, status } = this.graph.getNodeAttributes(id);
    const [outgoing, incoming] = [[], []];
    this.graph.forEachEdge(id, (_, { forth, back }, source, target) => {
      const [other, out, into] = source === id ? [target, forth, back] : [source, back, forth];
      if (out) outgoing.push([other, out]);
      if (into) incoming.push([other, into]);
    });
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
    const screen = new GraphScreen(root, await loadGraph(root.dataset));
    await screen.layOut();
    const most = Number(root.dataset.most);
    const cut = most && screen.graph.order > most ? `The nearest ${most} pages are drawn. ` : "";
    screen.part(".graph-state").textContent = `${cut}Click a page to see its links, and twice to open it.`;
    root.dataset.drawn = screen.graph.order;
  } catch ({ message }) {
    root.replaceWith(graphElement("p", { className: "notice warn", role: "alert" }, `${message} The list below has the same links.`));
  }
}

document.querySelectorAll("[data-graph]").forEach(showGraph);
