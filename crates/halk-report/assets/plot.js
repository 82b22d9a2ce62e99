// Plots of lines, marks and bands.
//
// A layer is { kind: "line" | "band" | a key of MARKS, x, y, colour }, with optional name, width, dash and opacity.
// A band runs from y to `top`. Without x, the values lie at 0, 1, 2 and so on.

const MARKS = {
  dot: (x, y, r) => `M${x - r},${y}a${r},${r} 0 1 0 ${2 * r},0a${r},${r} 0 1 0 ${-2 * r},0`,
  down: (x, y, r) => `M${x - 1.25 * r},${y - 0.85 * r}h${2.5 * r}l${-1.25 * r},${2.15 * r}z`,
  diamond: (x, y, r) => `M${x},${y - 1.6 * r}l${1.6 * r},${1.6 * r}l${-1.6 * r},${1.6 * r}l${-1.6 * r},${-1.6 * r}z`,
};

/** A round length of at least `least`: 1, 2 or 5 times a power of ten. */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

function numberTicks([low, high], most, format) {
  const step = roundStep((high - low) / most), first = Math.ceil(low / step);
  const digits = clamp(Math.ceil(Math.log10(Math.max(-low, high) / step)) + 1, 2, 15);
  const values = range(most + 1).map((k) => (first + k) * step).filter((value) => value <= high);
  return values.map((value) => [value, format?.(value) ?? number(value, digits)]);
}

/** Ticks for rows at equal spacing. Times lose the parts that do not tell them apart. */
function timeTicks(times, width) {
  const pick = (most) => [...new Set(range(most).map((k) => Math.round((k * (times.length - 1)) / (most - 1))))];
  const forms = [/^[^T]*/, /^[^T]*(T\d\d:\d\d)?/, /.*/].map((start) => (time) => time.match(start)[0].replace("T", " "));
  const ticks = forms.map((form) => {
    const most = clamp(Math.floor(width / (7 * form(times.at(-1)).length * 1.3 + 20)), 2, 7);
    return pick(most).map((row) => [row, form(times[row])]);
  });
  // A bare date marks a row fairly only if a day is short beside the gap between ticks.
  const variety = (k) => new Set(times.map(forms[k])).size / ticks[k].length;
  return ticks.find((_, k) => variety(k) >= 3) ?? ticks[variety(1) >= 1 ? 1 : 2];
}

function padded([low, high], share) {
  const pad = (high - low) * share || Math.abs(high) * 0.05 || 0.5;
  return [low - pad, high + pad];
}

/** The runs of consecutive indices at which `has` holds. */
function runs(length, has) {
  const all = [];
  for (const index of range(length).filter(has)) {
    if (all.at(-1)?.at(-1) === index - 1) all.at(-1).push(index);
    else all.push([index]);
  }
  return all;
}

function drawLayer(layer, toX, toY) {
  const { kind, y, top, colour, width = 1.8, opacity = 1 } = layer;
  const x = layer.x ?? range(y.length);
  const parts = runs(y.length, (k) => known(x[k]) && known(y[k]));
  const trail = (indices, values) => indices.map((k) => `${toX(x[k])},${toY(values[k])}`).join("L");
  if (kind === "line") {
    const d = parts.map((run) => `M${trail(run, y)}h0`).join("");
    const shape = { "stroke-width": width, "stroke-dasharray": layer.dash, "stroke-linejoin": "round", "stroke-linecap": "round" };
    return svg("path", { d, fill: "none", stroke: colour, opacity, ...shape });
  }
  const outlines = kind === "band"
    ? parts.map((run) => `M${trail(run, y)}L${trail([...run].reverse(), top)}z`)
    : parts.flat().map((k) => MARKS[kind](toX(x[k]), toY(y[k]), width));
  return svg("path", { d: outlines.join(""), fill: colour, opacity });
}

/** An entry of a legend. */
function key(layer) {
  const samples = { line: { x: [1, 17], y: [6, 6] }, band: { x: [0, 18], y: [1, 1], top: [11, 11] } };
  const sample = { ...layer, ...(samples[layer.kind] ?? { x: [9], y: [6], width: layer.kind === "diamond" ? 2.6 : 3.2 }) };
  const same = (value) => value;
  return html("span", {}, svg("svg", { width: 18, height: 12 }, drawLayer(sample, same, same)), html("bdi", {}, shortened(layer.name, 40)));
}

/**
 * A legend and a plot. `times` labels an x axis of rows, and `xName` an axis of numbers. `include` lists y values
 * that must show, `ceiling` cuts the y axis, and `format` words its numbers.
 */
function plot(label, layers, { times, xName, height = 220, include = [], ceiling = Infinity, format, xFormat } = {}) {
  layers = layers.filter((layer) => layer && layer.y.some(known));
  if (layers.length === 0) return hint("There is nothing to plot.");
  const [low, high] = extent([...layers.flatMap((layer) => [...layer.y, ...(layer.top ?? [])]), ...include]);
  const ys = padded([low, Math.min(high, ceiling)], 0.05);
  const xs = padded(times ? [0, times.length - 1] : extent(layers.flatMap((layer) => layer.x)), 0.012);
  const yTicks = numberTicks(ys, 7, format);

  const draw = (width, tip) => {
    const left = 10 + 7 * Math.max(2, ...yTicks.map((tick) => tick[1].length));
    const bottom = height - (xName ? 38 : 22), span = width - left;
    const tenths = (value) => Math.round(10 * clamp(value, -1e4, 1e4)) / 10;
    const toX = (x) => tenths(left + ((x - xs[0]) / (xs[1] - xs[0])) * span);
    const toY = (y) => tenths(bottom - ((y - ys[0]) / (ys[1] - ys[0])) * (bottom - 6));
    const xTicks = times ? timeTicks(times, span) : numberTicks(xs, clamp(Math.floor(span / 64), 2, 8), xFormat);
    const xLabel = ([x, text]) => {
      const half = 3.4 * text.length + 3;
      return svg("text", { x: clamp(toX(x), half, width - half), y: bottom + 17, "text-anchor": "middle" }, text);
    };
    const cursor = svg("path", { stroke: GREY });
    const pointermove = (event) => {
      if (!times) return;
      const row = clamp(Math.round(xs[0] + ((pointer(event)[0] - left) / span) * (xs[1] - xs[0])), 0, times.length - 1);
      const word = format ?? ((value) => number(value, 6));
      const lines = layers.filter((layer) => layer.name && known(layer.y[row]))
        .map(({ name, y, top }) => `${name}: ${word(y[row])}${top ? ` to ${word(top[row])}` : ""}`);
      cursor.setAttribute("d", `M${toX(row)},0V${bottom}`);
      tip([times[row], ...lines].join("\n"), toX(row), 0);
    };
    const pointerleave = () => cursor.removeAttribute("d");
    return svg("svg", { width, height, viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label, pointermove, pointerleave },
      svg("path", { d: yTicks.map(([y]) => `M${left},${toY(y)}H${width}`).join(""), stroke: RULE }),
      svg("path", { d: `M${left},${bottom}H${width}${xTicks.map(([x]) => `M${toX(x)},${bottom}v4`).join("")}`, stroke: GREY }),
      yTicks.map(([y, text]) => svg("text", { x: left - 6, y: toY(y) + 4, "text-anchor": "end" }, text)),
      xTicks.map(xLabel),
      xName && svg("text", { x: left + span / 2, y: height - 4, "text-anchor": "middle" }, shortened(xName, 40)),
      layers.map((layer) => drawLayer(layer, toX, toY)),
      cursor);
  };
  return [html("div", { class: "legend" }, layers.filter((layer) => layer.name).map(key)), canvas(draw)];
}
