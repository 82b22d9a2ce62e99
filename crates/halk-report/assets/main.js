// Reads the page's data and fills its sections.

function start({ overview, details }) {
  const { map } = overview, measure = overview.classes ? "log loss" : "RMSE";
  const plotted = byName(map, details.map(({ site }) => site));
  const followers = [];
  const pick = (site) => {
    followers.forEach((follow) => follow(site));
    const listed = plotted.includes(site) ? plotted : [site, ...plotted];
    const others = chooser("Site", listed.map((other) => map.name[other]), listed.indexOf(site), (index) => {
      pick(listed[index]);
      byId("site").querySelector("select")?.focus();
    });
    drawSite(byId("site"), overview, measure, site, details.find((detail) => detail.site === site), others);
  };

  for (const id of ["site", "course", "confidence"]) byId(id).hidden = false;
  if (map.total > 1) {
    byId("network").hidden = false;
    followers.push(drawMap(byId("map"), overview, measure, pick), drawList(byId("list"), overview, measure, pick));
  }
  // Details come worst first. Open with the worst that has enough rows to say something.
  const enough = quantile(ascending(map.rows), 0.5) / 2;
  if (map.total > 0) pick(details.find(({ site }) => map.rows[site] >= enough)?.site ?? 0);
  byId("confidence").append(confidenceCard(overview));
  byId("confidence").parentNode.classList.toggle("stacked", overview.bins.length === 0);
  drawCourse(byId("course"), overview);
  // Drawing changes the page's height, so it waits for the next frame and not for the observer's own turn.
  new ResizeObserver(() => requestAnimationFrame(fitCanvases)).observe(document.body);
}

start(JSON.parse(byId("data").textContent));
