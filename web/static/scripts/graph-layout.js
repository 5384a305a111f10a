// A worker that finds each page's place, so that a large wiki never freezes the screen. Links pull like springs, and
// dots push each other away. Nothing is random, so the same wiki always gives the same picture.
// It is sent the dots' radii and the links as pairs of indexes, and answers with x and y of each dot, until `done`.

// `roughness`: a cell pushes as one if its side is less than this times its distance. `gap`: the room around a dot.
const FEW_DOTS = { steps: 300, length: 70, push: 300, roughness: 0.9, gap: 16 };
const MANY_DOTS = { steps: 200, length: 30, push: 60, roughness: 1.5, gap: 0 };
const LAST_HEAT = 0.002;
const SPEED_KEPT = 0.6;
const REPORT_MILLISECONDS = 400;
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));

/** A square of the plane, with its dots' number and centre, and its quarters (Barnes and Hut's tree). */
function cellOf(dots, left, top, side) {
  const cell = { x: 0, y: 0, count: dots.length, side, radius: dots[0].radius, quarters: null };
  for (const dot of dots) {
    cell.x += dot.x / dots.length;
    cell.y += dot.y / dots.length;
  }
  if (dots.length === 1 || side < 0.01) return cell;
  const half = side / 2;
  const groups = [[], [], [], []];
  for (const dot of dots) groups[(dot.x >= left + half) + 2 * (dot.y >= top + half)].push(dot);
  cell.quarters = [];
  groups.forEach((group, at) => group.length && cell.quarters.push(cellOf(group, left + (at & 1) * half, top + (at >> 1) * half, half)));
  return cell;
}

function pushAway(dot, cell, heat, forces) {
  const dx = dot.x - cell.x;
  const dy = dot.y - cell.y;
  const squared = dx * dx + dy * dy;
  if (cell.quarters && cell.side * cell.side > forces.roughness * forces.roughness * squared) {
    for (const quarter of cell.quarters) pushAway(dot, quarter, heat, forces);
    return;
  }
  if (!squared) return; // itself
  let push = (heat * forces.push * cell.count) / Math.max(squared, 1);
  // Unlike the other forces this one doesn't cool, so in the end no two dots touch.
  if (forces.gap && !cell.quarters) push += Math.max((dot.radius + cell.radius + forces.gap) / Math.sqrt(squared) - 1, 0) / 2;
  dot.vx += dx * push;
  dot.vy += dy * push;
}

/** The end with fewer links gives way, and a link between two hubs is weak. Otherwise hubs would shake. */
function pullTogether(one, other, heat, forces) {
  const dx = other.x + other.vx - one.x - one.vx;
  const dy = other.y + other.vy - one.y - one.vy;
  const stretch = 1 - forces.length / (Math.sqrt(dx * dx + dy * dy) || forces.length);
  const pull = (heat * stretch) / Math.min(one.links, other.links) / (one.links + other.links);
  one.vx += dx * pull * other.links;
  one.vy += dy * pull * other.links;
  other.vx -= dx * pull * one.links;
  other.vy -= dy * pull * one.links;
}

function step(dots, pairs, centre, heat, forces) {
  for (const [one, other] of pairs) pullTogether(dots[one], dots[other], heat, forces);
  const reach = dots.reduce((most, { x, y }) => Math.max(most, Math.abs(x), Math.abs(y)), 1);
  const plane = cellOf(dots, -reach, -reach, 2 * reach);
  for (const dot of dots) pushAway(dot, plane, heat, forces);
  for (const dot of dots) {
    // Without a pull to the middle, pages that nothing links would drift out of sight. Screens are wider than high.
    dot.vx = (dot.vx - 0.05 * heat * dot.x) * SPEED_KEPT;
    dot.vy = (dot.vy - 0.08 * heat * dot.y) * SPEED_KEPT;
    dot.x += dot.vx;
    dot.y += dot.vy;
  }
  if (centre) centre.x = centre.y = centre.vx = centre.vy = 0;
}

onmessage = ({ data: { radii, pairs, centre, large, showsSteps } }) => {
  const forces = large ? MANY_DOTS : FEW_DOTS;
  // They start evenly spread, like a sunflower's seeds.
  const dots = radii.map((radius, index) => {
    const [distance, angle] = [10 * Math.sqrt(index + 0.5), index * GOLDEN_ANGLE];
    return { radius, x: distance * Math.cos(angle), y: distance * Math.sin(angle), vx: 0, vy: 0, links: 0 };
  });
  for (const end of pairs.flat()) dots[end].links++;

  const report = (done) => postMessage({ places: Float32Array.from(dots.flatMap(({ x, y }) => [x, y])), done });
  let reported = performance.now();
  for (let number = 1; number <= forces.steps; number++) {
    step(dots, pairs, dots[centre], LAST_HEAT ** (number / forces.steps), forces);
    if (showsSteps && performance.now() - reported > REPORT_MILLISECONDS) {
      report(false);
      reported = performance.now();
    }
  }
  report(true);
};
