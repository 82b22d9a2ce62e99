// One site up close: its readings against the predictions, and its function beside its neighbours'.

/** What the reader last chose, which carries over to the next site. */
const choices = { stretch: 0, feature: null };

/** A card whose content follows a drop-down list. */
function switching(title, label, names, chosen, content) {
  const body = html("div");
  const show = (index) => (refill(body, ...content(index)), fitCanvases());
  show(chosen);
  return card(title, chooser(label, names, chosen, show), body);
}

const only = (values, keep) => values.map((value, row) => (keep(row) ? value : null));

function numberLayers({ observed, predicted, lower, upper }, level) {
  const size = observed.length > 60 ? 1.8 : 2.8;
  const missed = (row) => known(lower[row]) && (observed[row] < lower[row] || observed[row] > upper[row]);
  return [
    { kind: "band", y: lower, top: upper, colour: BLUE, opacity: 0.16, name: `${number(100 * level)}% interval` },
    { kind: "line", y: predicted, colour: BLUE, width: predicted.length > 200 ? 1 : 1.6, name: "predicted" },
    { kind: "dot", y: only(observed, (row) => !missed(row)), colour: INK, width: size, name: "observed" },
    { kind: "diamond", y: only(observed, missed), colour: ORANGE, width: 1.1 * size, name: "observed outside" },
  ];
}

function classLayers({ observed, predicted, class: guessed }, classes) {
  const [names, isSecond] = classes.length === 2
    ? [classes.map((name) => `was ${name}`), (row) => observed[row] === 1]
    : [["named rightly", "named wrongly"], (row) => observed[row] !== guessed[row]];
  return [
    { kind: "dot", y: only(predicted, (row) => !known(observed[row])), colour: GREY, width: 1.6, name: "no label" },
    { kind: "dot", y: only(predicted, (row) => known(observed[row]) && !isSecond(row)), colour: BLUE, width: 2.2, name: names[0] },
    { kind: "diamond", y: only(predicted, (row) => known(observed[row]) && isSecond(row)), colour: ORANGE, width: 2.4, name: names[1] },
  ];
}

function readingsCard({ classes, level }, { latest, spread }) {
  const stretches = latest.time.length > 0
    ? [[`Last ${latest.time.length} rows`, latest], [`${spread.time.length} rows from the whole run`, spread]]
    : [["Every row", spread]];
  const title = !classes ? "Observed and predicted"
    : `Probability given to ${classes.length === 2 ? `class ${classes[1]}` : "the class that came"}`;
  return switching(title, "Rows", stretches.map(([name]) => name), Math.min(choices.stretch, stretches.length - 1), (index) => {
    const rows = stretches[(choices.stretch = index)][1];
    const layers = classes ? classLayers(rows, classes) : numberLayers(rows, level);
    return [plot(title, layers, { times: rows.time, height: 250, include: classes ? [0, 0.5] : [] })];
  });
}

/** Running means of x and y over the rows in the order of x. Rows with equal x count as one point. */
function smoothed(x, y) {
  const rows = range(x.length).filter((row) => known(x[row]) && known(y[row])).sort((a, b) => x[a] - x[b]);
  const points = [];
  for (const [rank, row] of rows.entries()) {
    if (points.at(-1)?.x !== x[row]) points.push({ x: x[row], total: 0, rows: 0, first: rank });
    points.at(-1).total += y[row];
    points.at(-1).rows += 1;
  }
  const middle = (point) => point.first + point.rows / 2;
  const means = points.map((centre) => {
    // The window narrows toward the ends, so that the line reaches nearly as far as the rows do.
    const reach = clamp(2 * Math.min(middle(centre), rows.length - middle(centre)), rows.length / 25, rows.length / 7);
    const weights = points.map((point) => Math.max(0, 1 - Math.abs(middle(point) - middle(centre)) / reach));
    const weighed = (value) => sum(points.map((point, k) => weights[k] * value(point)));
    const mass = weighed((point) => point.rows);
    return [weighed((point) => point.x * point.rows) / mass, weighed((point) => point.total) / mass];
  });
  return { x: means.map((mean) => mean[0]), y: means.map((mean) => mean[1]) };
}

function curveCard({ classes, target }, detail) {
  const { features, grid, neighbours, spread } = detail;
  const title = `What it learned: ${classes ? `probability of class ${classes[detail.class]}` : target}`;
  if (features.length === 0) return card(title, null, hint("No feature varies in the rows that were kept of this site."));
  const names = features.map(([name]) => name);
  const observed = classes ? spread.observed.map((label) => (known(label) ? Number(label === detail.class) : null)) : spread.observed;
  const figure = switching(title, "Feature", names, Math.max(0, names.indexOf(choices.feature)), (index) => {
    const [name, x] = features[index];
    const line = (curve) => ({ kind: "line", ...(grid ? { x: grid, y: curve } : smoothed(x, curve)) });
    const theirs = (isWeak, style, name) => neighbours.filter(({ weight }) => (known(weight) && weight < 0.5) === isWeak)
      .map(({ curve }, k) => ({ ...line(curve), colour: ORANGE, width: 1.3, opacity: 0.8, ...style, name: k === 0 && name }));
    const layers = [
      { kind: "dot", x, y: observed, colour: GREY, opacity: 0.7, width: x.length > 60 ? 1.8 : 3, name: "observed" },
      ...theirs(false, {}, "neighbours"),
      ...theirs(true, { dash: "2 4" }, "neighbours under half weight"),
      { ...line(detail.curve), colour: BLUE, width: 3, name: "this site" },
    ];
    return [
      plot(title, layers, { xName: name, height: 260 }),
      !grid && hint("Lines are the functions as they ended, at this site's rows, averaged where the feature is alike. Dots span the whole run."),
    ];
  });
  figure.addEventListener("change", (event) => (choices.feature = names[event.target.selectedIndex]));
  return figure;
}

function neighboursCard({ neighbours, degree }) {
  if (degree === 0) return card("Neighbours", null, hint("This site has no links, and learns alone."));
  const columns = [["Weight", "weight"], ["Multiplier", "multiplier"], ["Disagreement", "disagreement"], ["Tolerance", "tolerance"]]
    .filter(([, field]) => neighbours.some((link) => (field === "multiplier" ? link[field] > 0 : known(link[field]))));
  const rows = neighbours.map((link) => [link.name, ...columns.map(([, field]) => number(link[field], 3))]);
  return card("Neighbours", null, table(["Site", ...columns.map(([title]) => title)], rows), hint(
    degree > neighbours.length && `${neighbours.length} of ${count(degree)} are shown. `,
    known(neighbours[0].weight) && "A weight falls from 1 toward 0 when a neighbour's reports stop fitting. ",
    "Disagreement is the recent gap between the two functions, by default half its square."));
}

function ranking({ methods }, errors, measure) {
  const order = range(errors.length).filter((k) => known(errors[k])).sort((a, b) => errors[a] - errors[b]);
  const tile = (k) => html("span", { class: k === 0 && "chosen" }, `${methods[k].name} `, html("b", {}, number(errors[k])));
  return order.length > 0 && html("p", { class: "ranking" }, html("small", {}, `${capital(measure)} here, lowest first:`), order.map(tile));
}

function drawSite(section, overview, measure, site, detail, others) {
  const { map } = overview, score = detail?.score ?? {};
  const facts = [
    counted(map.rows[site], "row"),
    known(map.error[site]) && `${measure} ${number(map.error[site])}`,
    known(score.mae) && `MAE ${number(score.mae)}`,
    known(score.accuracy) && `accuracy ${percent(score.accuracy)}`,
    known(map.coverage[site]) && `coverage ${percent(map.coverage[site])}`,
    known(map.gain[site]) && `gain ${signed(map.gain[site])}`,
    counted(map.atoms[site], "atom"),
    map.flagged.includes(site) && "check the sensor",
  ];
  const title = html("h2", {}, map.total > 1 ? ["Site ", html("bdi", {}, map.name[site])] : "Up close");
  refill(section, html("div", { class: "head" }, title, others),
    html("p", { class: "scope facts" }, facts.filter(Boolean).map((fact) => html("span", {}, fact))));
  if (!detail) {
    const why = "To stay small, this file has plots only for the sites in the menu above: the worst, the best and a spread of the rest.";
    return section.append(html("p", { class: "card" }, why));
  }
  filled(section, {}, [
    ranking(overview, detail.methods, measure),
    readingsCard(overview, detail),
    html("div", { class: "columns" }, curveCard(overview, detail), map.total > 1 && neighboursCard(detail)),
  ]);
  fitCanvases();
}
