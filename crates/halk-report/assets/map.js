// The map: sites coloured by error or by gain over learning alone, and links drawn by their strength.

// Errors darken steadily. Gains run from orange to blue, and a loss has a shape of its own too.
const ERROR_COLOURS = ["#fdf0b8", "#c9e3b0", "#8bcdb9", "#4aafc2", "#2585b8", "#23559f", "#1b2a6b"];
const GAIN_COLOURS = ["#a84a00", "#e08a2e", "#f8cf9c", "#dde1e6", "#b3d3ec", "#5b9fd3", "#0b559a"];
const ZOOMS = [1, 3, 10, 30];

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
    // Sites are drawn in this order, so that the extremes lie on top.
    rank: (site) => Math.abs(values[site] ?? 0),
    mark: (site) => (isGain && values[site] < -0.01 ? MARKS.down : MARKS.dot),
    legend: sorted.length > 0 && html("span", {}, ends[0], ramp, ends[1]),
  };
}

function scaleBar(map, { scale, stretch, height }, width) {
  const length = roundStep((width / 12 / scale) * map.step), pixels = (length / map.step) * scale;
  if (!known(pixels)) return [];
  const stretched = stretch === 1 ? "" : ` across; height × ${number(stretch, 2)}`;
  return [
    svg("path", { d: `M1,${height - 10}v5h${pixels}v-5`, fill: "none", stroke: GREY }),
    svg("text", { class: "label", x: pixels + 7, y: height - 3 }, number(length) + (map.globe ? " km" : "") + stretched),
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
  let picked = 0, view = 0, zoom = 0, markPicked = () => {};

  const picture = (colours) => (width, tip) => {
    const placing = zoomed(layout(map, width), width, ZOOMS[zoom], picked), { points, visible, radius, height } = placing;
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
      const site = visible.reduce((best, other) => (distance(other) < distance(best) ? other : best));
      return distance(site) < radius + 16 ? site : null;
    };
    const pointermove = (event) => {
      const site = nearest(event);
      if (site === null) return tip("");
      const gain = known(map.gain[site]) ? `\ngain ${signed(map.gain[site])}` : "";
      tip(`${map.name[site]}\n${measure} ${number(map.error[site])}${gain}`, ...points[site]);
    };
    const click = (event) => nearest(event) !== null && pick(nearest(event));
    const sites = grouped([...visible].sort((a, b) => colours.rank(a) - colours.rank(b)), colours.colour, (site) => colours.mark(site)(...points[site], radius),
      (fill) => ({ fill, stroke: "#4c5763", "stroke-width": radius > 3 ? 0.8 : 0.15 }));
    const flags = svg("path", { d: map.flagged.map((site) => MARKS.diamond(...points[site], radius + 1)).join(""), fill: "none", stroke: ORANGE, "stroke-width": 1.5 });
    return svg("svg", { width, height, viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Map of the sites", pointermove, click },
      map.edges.length === map.total_edges && links(map.edges, GREY, 0.85 * crowding), ownLinks, sites, flags, halo,
      visible.length <= MOST_LABELLED && labels(map, placing, width), placing.scale > 0 && scaleBar(map, placing, width));
  };

  const title = html("h3"), body = html("div");
  const show = () => {
    const [name, values] = views[view], colours = colouring(values, values === map.gain);
    const weighs = map.strength === "weight";
    const keys = [
      values === map.gain && values.some((gain) => gain < -0.01) && { kind: "down", colour: GAIN_COLOURS[1], name: "loses over 1%" },
      map.strength && { kind: "line", colour: GREY, width: 2.5, name: weighs ? "full weight" : "largest multiplier" },
      map.strength && { kind: "line", colour: GREY, width: 1, dash: weighs && "3 3", name: weighs ? "under half" : "small" },
      map.flagged.length > 0 && { kind: "diamond", colour: ORANGE, name: "check the sensor" },
    ];
    title.textContent = name;
    refill(body, html("div", { class: "legend" }, colours.legend, keys.filter(Boolean).map(key)), canvas(picture(colours)));
    fitCanvases();
  };
  const zooms = ZOOMS.map((times) => (times > 1 ? `Zoom × ${times}` : "All sites"));
  const head = html("div", { class: "head" }, title,
    chooser("Colour by", views.length > 1 ? ["Gain", capital(measure)] : [], view, (index) => ((view = index), show())),
    map.name.length > FEW && chooser("Zoom on the picked site", zooms, zoom, (index) => ((zoom = index), show())));
  refill(figure, head, body, hint(mapRemarks(map)));
  show();
  return (site) => {
    picked = site;
    (zoom > 0 ? show : markPicked)();
  };
}
