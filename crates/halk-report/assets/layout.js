// Where sites and their names go on the map.

const FEW = 6;
const MOST_STRETCH = 12;
const MOST_ON_A_RING = 40;
const MOST_LABELLED = 150;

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
  if (points.length > MOST_LABELLED) return clamp(Math.sqrt(area / points.length) / 3, 1.6, 7);
  const nearest = ([x, y], site) => Math.min(...points.map((other, k) => (k === site ? Infinity : Math.hypot(other[0] - x, other[1] - y))));
  return clamp(0.42 * (quantile(ascending(points.map(nearest)), 0.35) ?? Infinity), 3.5, 11);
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
  [...placed, ...rest].forEach((site, k) => (points[site] = all[k].map((at) => margin + at)));
  const height = Math.max(tall, extent(all.map(([, y]) => y))[1]) + 2 * margin + 10;
  return { points, scale, stretch, height };
}

/** A layout magnified around one site, with the sites that are then in view and the radius of their marks. */
function zoomed({ points, scale, stretch, height }, width, zoom, centre) {
  const middle = [width / 2, height / 2];
  const moved = (point) => point.map((at, axis) => (zoom > 1 ? middle[axis] + (at - points[centre][axis]) * zoom : at));
  const shown = points.map((point) => moved(point).map((at) => Math.round(10 * at) / 10));
  const visible = range(shown.length).filter((site) => shown[site].every((at, axis) => Math.abs(at - middle[axis]) <= middle[axis]));
  const radius = markRadius(visible.map((site) => shown[site]), 0.8 * width * height);
  return { points: shown, visible, radius, scale: scale * zoom, stretch, height };
}

/** The names that fit without covering a site or each other. */
function labels(map, { points, visible, radius }, width) {
  const taken = visible.map((site) => points[site]).map(([x, y]) => [x - radius, y - radius, x + radius, y + radius]);
  const isFree = ([l, t, r, b]) => l >= 0 && r <= width && !taken.some((box) => l < box[2] && r > box[0] && t < box[3] && b > box[1]);
  return visible.map((site) => {
    const [x, y] = points[site];
    const text = shortened(map.name[site], 18), wide = 7.6 * text.length, gap = radius + 7;
    const [right, left] = [[x + gap, y - 6], [x - gap - wide, y - 6]];
    const corners = [...(x < width / 2 ? [left, right] : [right, left]), [x - wide / 2, y - gap - 12], [x - wide / 2, y + gap]];
    const box = corners.map(([l, t]) => [l, t, l + wide, t + 12]).find(isFree);
    if (!box) return null;
    taken.push([box[0] - 8, box[1] - 2, box[2] + 8, box[3] + 2]);
    return svg("text", { class: "label", x: box[0] + wide / 2, y: box[1] + 10, "text-anchor": "middle" }, text);
  });
}
