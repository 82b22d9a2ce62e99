// The whole network over time, and whether its stated confidence held.

/** A ceiling that keeps the first rounds, when nothing is known yet, from flattening the rest. */
function settledCeiling(...series) {
  const highest = extent(series.flatMap((values) => values.slice(Math.floor(values.length / 8))))[1];
  return highest > 0 ? 1.25 * highest : Infinity;
}

/** Errors pooled over the last tenth of the run at each point. An RMSE pools by its square. */
function trailing(errors, power) {
  const reach = Math.ceil(errors.length / 10);
  return errors.map((_, end) => {
    const window = errors.slice(Math.max(0, end + 1 - reach), end + 1).filter(known);
    return (sum(window.map((error) => error ** power)) / window.length) ** (1 / power);
  });
}

function objectiveCard({ methods: [own], classes }, rival) {
  const title = `Objective: ${classes ? "log loss" : "RMSE"}`, power = classes ? 1 : 2;
  const layers = [
    !rival && { kind: "line", y: own.error, colour: GREY, width: 0.8, name: "latest rows" },
    rival && { kind: "line", y: trailing(rival.error, power), colour: ORANGE, dash: "4 4", name: rival.name },
    { kind: "line", y: trailing(own.error, power), colour: BLUE, width: 2.2, name: rival ? own.name : "trend" },
  ];
  const ceiling = settledCeiling(...layers.filter(Boolean).map((layer) => layer.y));
  return card(title, null, plot(title, layers, { times: own.time, include: [0], ceiling }),
    hint("Smoothed over the preceding tenth of the run."));
}

const ELSEWHERE = "This is not recorded when sites run in other processes, or learn nothing.";

function disagreementCard({ methods: [own], map }, rival) {
  const title = "Disagreement and tolerance";
  if (map.total_edges === 0) return card(title, null, hint("No sites are linked."));
  if (!own.disagreement.some(known)) return card(title, null, hint(ELSEWHERE));
  const layers = [
    rival && { kind: "line", y: rival.disagreement, colour: ORANGE, width: 1.3, dash: "4 4", name: rival.name },
    { kind: "line", y: own.disagreement, colour: BLUE, width: 1.6, name: rival ? own.name : "disagreement" },
    { kind: "line", y: own.tolerance, colour: INK, width: 1.6, dash: "1 4", name: "tolerance" },
  ];
  const ceiling = settledCeiling(...layers.filter(Boolean).map((layer) => layer.y));
  return card(title, null, plot(title, layers, { times: own.time, include: [0], ceiling }),
    hint("The mean over links. ", !own.tolerance.some(known) && "This run had no tolerance to keep."));
}

function atomsCard({ methods: [own], map }, rival) {
  const title = "Atoms per site";
  if (!own.atoms.some(known)) return card(title, null, hint(ELSEWHERE));
  const layers = [
    map.total > 1 && { kind: "line", y: own.max_atoms, colour: GREY, width: 1.2, name: "largest" },
    rival && { kind: "line", y: rival.atoms, colour: ORANGE, dash: "4 4", name: rival.name },
    { kind: "line", y: own.atoms, colour: BLUE, width: 2.2, name: rival ? own.name : "mean" },
  ];
  return card(title, null, plot(title, layers, { times: own.time, include: [0] }),
    hint("The points that a site keeps to describe its function. Memory and time follow them."));
}

function drawCourse(section, overview) {
  const rivals = overview.methods.slice(1), title = section.querySelector("h2"), head = html("div", { class: "head" });
  const show = (index) => {
    const cards = [objectiveCard, disagreementCard, atomsCard].map((make) => make(overview, rivals[index]));
    refill(section.querySelector(".thirds"), cards);
    fitCanvases();
  };
  const first = Math.max(0, rivals.findIndex(({ name }) => name === "alone"));
  title.replaceWith(head);
  refill(head, title, chooser("Method to compare with", rivals.map(({ name }) => `against ${name}`), first, show));
  show(first);
}

function confidenceCard({ bins, classes, level }) {
  const held = bins.map(([, bin]) => bin.hits / bin.rows), format = (share) => `${number(100 * share, 3)}%`;
  if (!classes) {
    const title = "Interval coverage";
    if (bins.length === 0) return card(title, null, hint("This run gave no prediction intervals to check."));
    const layers = [
      { kind: "line", y: held.map(() => level), colour: INK, width: 1.6, dash: "1 4", name: "aim" },
      { kind: "line", y: held, colour: BLUE, name: "readings inside the interval" },
      { kind: "dot", y: held, colour: BLUE, width: 2.6 },
    ];
    return card(title, null, plot(title, layers, { times: bins.map(([time]) => time), include: [Math.max(0, level - 0.2), 1], format }));
  }
  const title = "Do the probabilities hold?", x = bins.map(([, bin]) => bin.promised / bin.rows);
  const isSure = (k) => bins[k][1].rows >= 30;
  const layers = [
    { kind: "line", x: [0, 1], y: [0, 1], colour: INK, width: 1.6, dash: "1 4", name: "ideal" },
    { kind: "line", x, y: only(held, isSure), colour: BLUE },
    { kind: "dot", x, y: only(held, isSure), colour: BLUE, width: 3.5, name: "how often it came true" },
    { kind: "dot", x, y: only(held, (k) => !isSure(k)), colour: GREY, width: 2.2, name: "from under 30 rows" },
  ];
  const xName = `probability given to ${classes.length === 2 ? `class ${classes[1]}` : "the likeliest class"}`;
  return card(title, null, plot(title, layers, { xName, format, xFormat: format }));
}
