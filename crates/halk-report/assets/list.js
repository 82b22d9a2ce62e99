// The list of sites beside the map, which can be sorted and searched.

const PAGE = 12;

/** Draws the list into `box`. Returns a function that marks a site as picked. */
function drawList(box, { map }, measure, pick) {
  const columns = [
    { title: "Site", values: map.name },
    { title: "Rows", values: map.rows, word: count },
    { title: capital(measure), values: map.error, word: number },
    { title: "Gain", values: map.gain, word: signed },
    map.gain.length === 0 && { title: "Coverage", values: map.coverage, word: percent },
    { title: "Atoms", values: map.atoms, word: count },
  ].filter((column) => column && column.values.some((value) => value !== null));
  const byGain = columns.find((column) => column.values === map.gain);
  let sorted = byGain ?? columns.find((column) => column.values === map.error) ?? columns[0];
  let direction = sorted.values === map.error ? -1 : 1, query = "", page = 0, picked = 0;

  const matching = () => {
    const { values } = sorted;
    const order = values === map.name
      ? (a, b) => direction * compareNames(values[a], values[b])
      : (a, b) => known(values[b]) - known(values[a]) || direction * (values[a] - values[b]);
    return range(map.name.length).filter((site) => map.name[site].toLowerCase().includes(query)).sort(order);
  };
  const heading = (column) => {
    const click = () => {
      [direction, sorted, page] = [column === sorted ? -direction : 1, column, 0];
      show();
      body.querySelector("[aria-sort] button").focus();
    };
    const [state, arrow] = column !== sorted ? [] : direction > 0 ? ["ascending", " ↑"] : ["descending", " ↓"];
    return html("th", { "aria-sort": state }, html("button", { click }, column.title, arrow));
  };
  const row = (site) => {
    const click = () => (pick(site), body.querySelector(".chosen button").focus());
    return html("tr", { class: site === picked && "chosen", click },
      html("th", { class: "name", scope: "row", title: map.name[site] }, html("button", {}, map.name[site])),
      columns.slice(1).map(({ values, word }) => html("td", {}, word(values[site]))));
  };

  const body = html("div", { class: "scrolls" }), place = html("small");
  const [back, next] = [["Back", -1], ["Next", 1]].map(([text, by]) => html("button", { click: () => ((page += by), show()) }, text));
  const show = () => {
    const sites = matching(), shown = sites.slice(page * PAGE, (page + 1) * PAGE), end = page * PAGE + shown.length;
    refill(body, html("table", {}, html("thead", {}, html("tr", {}, columns.map(heading))), html("tbody", {}, shown.map(row))));
    place.textContent = sites.length > 0 ? `${count(page * PAGE + 1)}–${count(end)} of ${count(sites.length)}` : "No site has that name.";
    [back.disabled, next.disabled] = [page === 0, end === sites.length];
  };
  const input = (event) => {
    [query, page] = [event.target.value.toLowerCase(), 0];
    show();
  };
  const isLong = map.name.length > PAGE;
  const search = isLong && html("input", { type: "search", placeholder: "Find a site", "aria-label": "Find a site", input });
  refill(box, html("div", { class: "head" }, html("h3", {}, "Sites"), search), body,
    isLong && html("div", { class: "pages" }, place, back, next),
    byGain && hint(`Gain is how much lower the ${measure} is with neighbours than alone.`));
  return (site) => {
    picked = site;
    page = Math.floor(Math.max(0, matching().indexOf(site)) / PAGE);
    show();
  };
}
