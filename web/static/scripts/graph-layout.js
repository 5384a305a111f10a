// A worker that finds each page's place, so that a large wiki never freezes the screen. It runs after d3-force.
// It is sent the dots' radii and the links as pairs of indexes, and answers with x and y of each dot, until `done`.

onmessage = ({ data: { radii, pairs, centre, showsSteps } }) => {
  const large = radii.length > 1000;
  const nodes = radii.map((radius, index) => (index === centre ? { radius, fx: 0, fy: 0 } : { radius }));
  const links = pairs.map(([source, target]) => ({ source, target }));
  const steps = large ? 120 : 300;
  const simulation = d3
    .forceSimulation(nodes)
    .stop()
    .alphaDecay(1 - 0.002 ** (1 / steps))
    .force("links", d3.forceLink(links).distance(large ? 30 : 70))
    .force("spread", d3.forceManyBody().strength(large ? -60 : -300).theta(large ? 1.5 : 0.9))
    .force("apart", large ? null : d3.forceCollide(({ radius }) => radius + 8))
    // Without a pull to the middle, pages that nothing links would drift out of sight. Screens are wider than high.
    .force("x", d3.forceX().strength(0.05))
    .force("y", d3.forceY().strength(0.08));

  const report = (done) => postMessage({ places: Float32Array.from(nodes.flatMap(({ x, y }) => [x, y])), done });
  let reported = performance.now();
  for (let step = 0; step < steps; step++) {
    simulation.tick();
    if (showsSteps && performance.now() - reported > 700) {
      report(false);
      reported = performance.now();
    }
  }
  report(true);
};
