// The map: sites coloured by error or by gain over learning alone, and links drawn by their strength.

// Errors darken steadily. Gains run from orange to blue, and a loss has a shape of its own too.
const ERROR_COLOURS = ["#fdf0b8", "#c9e3b0", "#8bcdb9", "#4aafc2", "#2585b8", "#23559f", "#1b2a6b"];
const GAIN_COLOURS = ["#a84a00", "#e08a2e", "#f8cf9c", "#eceef0", "#b3d3ec", "#5b9fd3", "#0b559a"];
const FEW = 6;
const MOST_STRETCH = 12;
const MOST_ON_A_RING = 40;
const MOST_LABELLED = 150;

/** Colours for the values, with the ends of the scale set so that a few extreme sites do not wash out the rest. */
function colouring(values, isGain) {
  const sorted = ascending(isGain ? values.map((gain) => gain && Math.abs(gain)) : values);
  const trim = sorted.length > 20 ? 0.05 : 0;
  const high = Math.max(quantile(sorted, 1 - trim), isGain ? 0.05 : 0), low = isGain ? -high : quantile(sorted, trim);
  const colours = isGain ? GAIN_COLOURS : ERROR_COLOURS;
  const shade = (value) => clamp(Math.floor((high > low ? (value - low) / (high - low) : 0.5) * colours.length), 0, colours.length - 1);
  const ends = isGain ? [`${percent(high, 0)} worse`, `${percent(high, 0)} better`] : [number(low, 3), number(high, 3)];
  const ramp = html("span", { class: "ramp" }, colours.map((colour) => html("i", { style: `background:${colour}` })));
  return {
    colour: (site) => (known(values[site]) ? colours[shade(values[site])] : "#fff"),
    mark: (site) => (isGain && values[site] < -0.01 ? MARKS.down : MARKS.dot),
    legend: sorted.length > 0 && html("span", {}, ends[0], ramp, ends[1]),
  };
}

/** Points for sites with coordinates. A network that lies along a line is stretched across it, to part its sites. */
function geographic(map, sites, [wide, tall]) {
  const spans = [0, 1].map((axis) => extent(sites.map((site) => map.place[site][axis]))[1]);
  const fits = [wide / spans[0], tall / spans[1]], scale = Math.min(...fits);
  const isThin = (axis) => sites.length > FEW && spans[axis] > 0 && fits[axis] > 3 * scale;
  const scales = [0, 1].map((axis) => (isThin(axis) ? scale * Math.min(Math.floor(fits[axis] / scale), MOST_STRETCH) : scale));
  const point = (site) => map.place[site].map((at, axis) => (at - spans[axis] / 2) * scales[axis]);
  return { points: sites.map(point).map(([x, y]) => [wide / 2 + x, tall / 2 - y]), scale: scales[0], stretch: scales[1] / scales[0] };
}

function ring(sites, [wide, tall]) {
  const reach = Math.min(wide, tall) / 2, angles = sites.map((_, k) => (2 * Math.PI * k) / sites.length);
  return angles.map((angle) => [wide / 2 + reach * Math.sin(angle), tall / 2 - reach * Math.cos(angle)]);
}

/** A radius at which the typical site does not cover its nearest one. */
function markRadius(points, area) {
  if (points.length > MOST_LABELLED) return clamp(Math.sqrt(area / points.length) / 3, 1.2, 7);
  const nearest = ([x, y], site) => Math.min(...points.map((other, k) => (k === site ? Infinity : Math.hypot(other[0] - x, other[1] - y))));
  return clamp(0.42 * quantile(ascending(points.map(nearest)), 0.35), 3.5, 11);
}

/** Each site's point in pixels. Sites without coordinates go on a ring, or in rows below the others. */
function layout(map, width) {
  const total = map.name.length, sites = byName(map, range(total));
  const placed = sites.filter((site) => map.place[site]), rest = sites.filter((site) => !map.place[site]);
  const margin = total > MOST_LABELLED ? 16 : 32, wide = width - 2 * margin;
  const tall = Math.min(total > FEW ? 350 : 150, wide);
  const { points: found = [], scale = 0, stretch = 1 } = placed.length > 0 ? geographic(map, placed, [wide, tall]) : {};
  const gap = Math.sqrt((wide * tall) / total), columns = Math.floor(wide / gap) + 1, top = placed.length > 0 ? tall + 36 : 0;
  const others = placed.length === 0 && total <= MOST_ON_A_RING
    ? ring(rest, [wide, tall])
    : rest.map((_, k) => [(k % columns) * gap, top + Math.floor(k / columns) * gap]);
  const points = [], all = [...found, ...others];
  [...placed, ...rest].forEach((site, k) => (points[site] = all[k].map((at) => Math.round(10 * (margin + at)) / 10)));
  const height = Math.max(tall, extent(all.map(([, y]) => y))[1]) + 2 * margin + 10;
  return { points, radius: markRadius(points, wide * tall), scale, stretch, height };
}

/** The names that fit without covering a site or each other. */
function labels(map, { points, radius }, width) {
  const taken = points.map(([x, y]) => [x - radius, y - radius, x + radius, y + radius]);
  const isFree = ([l, t, r, b]) => l >= 0 && r <= width && !taken.some((box) => l < box[2] && r > box[0] && t < box[3] && b > box[1]);
  return points.map(([x, y], site) => {
    const text = shortened(map.name[site], 18), wide = 7.6 * text.length, gap = radius + 7;
    const [right, left] = [[x + gap, y - 6], [x - gap - wide, y - 6]];
    const corners = [...(x < width / 2 ? [left, right] : [right, left]), [x - wide / 2, y - gap - 12], [x - wide / 2, y + gap]];
    const box = corners.map(([l, t]) => [l, t, l + wide, t + 12]).find(isFree);
    if (!box) return null;
    taken.push([box[0] - 8, box[1] - 2, box[2] + 8, box[3] + 2]);
    return svg("text", { class: "label", x: box[0] + wide / 2, y: box[1] + 10, "text-anchor": "middle" }, text);
  });
}

function scaleBar(map, { scale, stretch, height }, width) {
  const length = roundStep((width / 12 / scale) * map.step), pixels = (length / map.step) * scale;
  if (!known(pixels)) return [];
  const stretched = stretch === 1 ? "" : ` across; the height is drawn at ${number(stretch, 2)} times that scale`;
  return [
    svg("path", { d: `M1,${height - 10}v5h${pixels}v-5`, fill: "none", stroke: GREY }),
    svg("text", { x: pixels + 7, y: height - 3 }, number(length) + (map.globe ? " km" : "") + stretched),
  ];
}

/** One path for each look that `items` have, which keeps ten thousand sites quick. */
function grouped(items, look, outline, attributes) {
  const paths = new Map();
  for (const item of items) paths.set(look(item), (paths.get(look(item)) ?? "") + outline(item));
  return [...paths].map(([value, d]) => svg("path", { d, ...attributes(value) }));
}

function mapRemarks(map) {
  const unplaced = map.place.filter((place) => !place).length;
  return [
    unplaced === map.name.length && "The sites have no coordinates, so their positions mean nothing.",
    unplaced > 0 && unplaced < map.name.length && `Sites without coordinates are at the bottom (${count(unplaced)}).`,
    map.total > map.name.length && `${count(map.name.length)} of ${count(map.total)} sites are shown, among them the best and the worst.`,
    map.edges.length < map.total_edges && "Links are too many to draw, and show only for some sites when picked.",
    "Pick a site to see it below.",
  ].filter(Boolean).join(" ");
}

/** Draws the map into `figure`. Returns a function that marks a site as picked. */
function drawMap(figure, { map }, measure, pick) {
  const views = [map.gain.length > 0 && ["Gain over learning alone", map.gain], [`${capital(measure)} by site`, map.error]].filter(Boolean);
  const ownLinks = svg("g"), halo = svg("path", { fill: "none", stroke: INK, "stroke-width": 2 });
  let picked = 0, markPicked = () => {};

  const picture = (colours) => (width, tip) => {
    const placing = layout(map, width), { points, radius, height } = placing;
    const crowding = clamp(Math.sqrt(40 / map.edges.length), 0.3, 1);
    const links = (edges, stroke, opacity) => grouped(edges, (edge) => Math.floor(edge[2] / 25), ([a, b]) => `M${points[a]}L${points[b]}`,
      (grade) => ({ stroke, opacity, "stroke-width": (0.7 + 0.45 * grade) * Math.max(crowding, 0.5), "stroke-dasharray": map.strength === "weight" && grade < 2 && "3 3" }));
    markPicked = () => {
      halo.setAttribute("d", MARKS.dot(...points[picked], radius + 4));
      refill(ownLinks, map.edges.length > 12 && links(map.edges.filter(([a, b]) => a === picked || b === picked), INK, 0.6));
    };
    markPicked();
    const nearest = (event) => {
      const [x, y] = pointer(event), distance = (site) => Math.hypot(points[site][0] - x, points[site][1] - y);
      const site = range(points.length).reduce((best, other) => (distance(other) < distance(best) ? other : best));
      return distance(site) < radius + 16 ? site : null;
    };
    const pointermove = (event) => {
      const site = nearest(event);
      if (site === null) return tip("");
      const gain = known(map.gain[site]) ? `\ngain ${signed(map.gain[site])}` : "";
      tip(`${map.name[site]}\n${measure} ${number(map.error[site])}${gain}`, ...points[site]);
    };
    const click = (event) => nearest(event) !== null && pick(nearest(event));
    const sites = grouped(range(points.length), colours.colour, (site) => colours.mark(site)(...points[site], radius),
      (fill) => ({ fill, stroke: "#4c5763", "stroke-width": radius > 3 ? 0.8 : 0.15 }));
    const flags = svg("path", { d: map.flagged.map((site) => MARKS.diamond(...points[site], radius + 1)).join(""), fill: "none", stroke: ORANGE, "stroke-width": 1.5 });
    return svg("svg", { width, height, viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Map of the sites", pointermove, click },
      map.edges.length === map.total_edges && links(map.edges, GREY, 0.85 * crowding), ownLinks, sites, flags, halo,
      points.length <= MOST_LABELLED && labels(map, placing, width), placing.scale > 0 && scaleBar(map, placing, width));
  };

  const show = (view) => {
    const [title, values] = views[view], colours = colouring(values, values === map.gain);
    const weighs = map.strength === "weight";
    const keys = [
      values === map.gain && values.some((gain) => gain < -0.01) && { kind: "down", colour: GAIN_COLOURS[1], name: "loses over 1%" },
      map.strength && { kind: "line", colour: GREY, width: 2.5, name: weighs ? "full weight" : "largest multiplier" },
      map.strength && { kind: "line", colour: GREY, width: 1, dash: weighs && "3 3", name: weighs ? "under half" : "small" },
      map.flagged.length > 0 && { kind: "diamond", colour: ORANGE, name: "check the sensor" },
    ];
    refill(figure,
      html("div", { class: "head" }, html("h3", {}, title), chooser("Colour by", views.map(([name]) => name), view, show)),
      html("div", { class: "legend" }, colours.legend, keys.filter(Boolean).map(key)),
      canvas(picture(colours)), hint(mapRemarks(map)));
    fitCanvases();
  };
  show(0);
  return (site) => ((picked = site), markPicked());
}
