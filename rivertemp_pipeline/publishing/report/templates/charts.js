// The stations' charts, drawn by uPlot from the series that charts.py wrote into each figure.
const plots = new Map();
const shade = (isGap) => (isGap ? "#7b879440" : "#e69f0066");
const clock = (seconds, step) => new Date(seconds * 1000).toISOString().slice(0, step < 86400 ? 16 : 10).replace("T", " ");

function decode({ values, times, start }, step) {
  let sum = 0;
  const changes = values.replace(/\*(\d+)/g, (_, count) => ",0".repeat(count)).split(",");
  const ys = changes.map((change) => (change === "" ? null : (sum += Number(change)) / 100));
  return [times || ys.map((_, place) => start + place * step), ys];
}

// A value with no neighbour, such as a weekly sample, would not show in a line.
function lonePoints(plot, series) {
  const ys = plot.data[series];
  const places = [...ys.keys()].filter((place) => ys[place] !== undefined);
  return places.filter((at, n) => ys[at] !== null && ys[places[n - 1]] == null && ys[places[n + 1]] == null);
}

// The pointer takes the nearest value within a few pixels, or it would seldom meet a weekly sample.
function nearestValue(plot, lines, place) {
  const xs = plot.data[0];
  const isNear = (at) => at in xs && Math.abs(plot.valToPos(xs[at], "x") - plot.cursor.left) <= 6;
  const hasValue = (at) => lines.some(({ kind }, n) => kind !== "limit" && plot.data[n + 1][at] != null);
  for (let away = 0; isNear(place - away) || isNear(place + away); away++) {
    for (const at of [place - away, place + away]) if (isNear(at) && hasValue(at)) return at;
  }
  return place;
}

function seriesOf({ label, colour, kind }) {
  const series = { label, stroke: colour, width: 1.25, value: (_, y) => (y == null ? "–" : `${y.toFixed(2)} °C`) };
  if (kind === "points") return { ...series, paths: () => null, points: { show: true, size: 6, fill: colour } };
  if (kind === "limit") return { ...series, dash: [6, 4], points: { show: false } };
  if (kind === "low" || kind === "high") return { ...series, stroke: `${colour}44`, width: 0.5, points: { show: false } };
  let lone;
  return { ...series, points: { show: false, size: 5, fill: colour, filter: (plot, n) => (lone ??= lonePoints(plot, n)) } };
}

// Where a gap or a flagged run lies, in CSS pixels from the left of the plot. The shortest stays visible.
function spanBox(plot, [start, end], step) {
  const left = plot.valToPos(start - step / 2, "x");
  return [left, Math.max(plot.valToPos(end + step / 2, "x") - left, 2)];
}

function draw(figure) {
  const { lines, spans, step } = JSON.parse(figure.dataset.series);
  const tools = document.getElementById("chart-tools").content.firstChild.cloneNode(true);
  const holder = document.createElement("div");
  figure.querySelector("h4").after(holder);
  figure.append(tools);
  const shadeSpans = (plot) => {
    const { ctx, bbox } = plot;
    ctx.save();
    for (const span of spans) {
      const [left, width] = spanBox(plot, span, step).map((pixels) => pixels * uPlot.pxRatio);
      const from = Math.max(left, 0);
      ctx.fillStyle = shade(span[3]);
      ctx.fillRect(bbox.left + from, bbox.top, Math.max(Math.min(left + width, bbox.width) - from, 0), bbox.height);
    }
    ctx.restore();
  };
  const explainSpans = (plot) => {
    const under = spans.filter((span) => {
      const [left, width] = spanBox(plot, span, step);
      return plot.cursor.left >= Math.max(left - 3, 0) && plot.cursor.left <= left + width + 3;
    });
    const told = under.slice(0, 2).map(([start, end, label]) => `${label} (${clock(start, step)} to ${clock(end, step)})`);
    tools.querySelector("output").textContent = told.join("; ");
  };
  const axis = { stroke: "#5b6773", grid: { stroke: "#e4e8ec", width: 1 }, ticks: { show: false } };
  const options = {
    width: figure.clientWidth,
    height: 230,
    tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), "Etc/UTC"),
    fmtDate: (format) => uPlot.fmtDate(format.replace("{M}/{D}", "{D} {MMM}").replace("/{YY}", " {YYYY}").replace("{h}", "{HH}").replace(/(:{mm})?{aa}/, ":{mm}")),
    scales: { x: { range: (_, low, high) => (high > low ? [low, high] : [low - 86400, high + 86400]) } },
    axes: [{ ...axis, size: 42 }, { ...axis, size: 52, values: (_, ticks) => ticks.map((tick) => `${tick} °C`) }],
    series: [{ label: "Date", value: (_, x) => (x == null ? "–" : clock(x, step)) }, ...lines.map(seriesOf)],
    bands: lines.flatMap(({ kind, colour }, n) => (kind === "high" ? [{ series: [n + 1, n], fill: `${colour}30` }] : [])),
    cursor: { dataIdx: (plot, _, place) => nearestValue(plot, lines, place) },
    hooks: { drawAxes: [shadeSpans], setCursor: [explainSpans] },
  };
  plots.set(figure, new uPlot(options, uPlot.join(lines.map((line) => decode(line, step))), holder));
}

function zoom(figure, days) {
  const plot = plots.get(figure);
  const [first, last] = [plot.data[0][0], plot.data[0].at(-1)];
  plot.setScale("x", { min: days ? Math.max(first, last - days * 86400) : first, max: last });
}

// The chart as it is zoomed now, as the text of an SVG file.
function chartAsSvg(figure) {
  const plot = plots.get(figure);
  const { lines, spans, step } = JSON.parse(figure.dataset.series);
  const [left, width, height] = [plot.bbox.left, plot.bbox.width, plot.bbox.height].map((pixels) => pixels / uPlot.pxRatio);
  const text = (x, y, words, more = "") => `<text x="${x}" y="${y}" ${more}>${words.replace(/[<&]/g, (c) => `&#${c.charCodeAt(0)};`)}</text>`;
  const at = (place, n) => `${plot.valToPos(plot.data[0][place], "x").toFixed(1)} ${plot.valToPos(plot.data[n][place], "y").toFixed(1)}`;
  const runs = (n) => {
    const found = [[]];
    plot.data[n].forEach((y, place) => (y === null ? found.push([]) : y !== undefined && found.at(-1).push(place)));
    return found.filter((run) => run.length);
  };
  const shapes = spans.map((span) => [spanBox(plot, span, step), shade(span[3])]).map(([[x, wide], fill]) => `<rect x="${x}" width="${wide}" height="${height}" fill="${fill}"/>`);
  const title = [figure.closest("article").querySelector("h3"), figure.querySelector("h4")].map((each) => each.textContent).join(": ");
  const labels = [text(0, -12, title + ("simulated" in document.body.dataset ? " (simulated data)" : ""), 'font-weight="bold"')];
  lines.forEach(({ kind, colour, label }, index) => {
    const n = index + 1;
    if (!plot.series[n].show || kind === "low") return;
    for (const run of kind === "points" ? runs(n).flat().map((place) => [place]) : runs(n)) {
      const path = run.map((place) => at(place, n)).join("L");
      if (kind === "high") shapes.push(`<path d="M${path}L${run.toReversed().map((place) => at(place, n - 1)).join("L")}z" fill="${colour}" opacity="0.2"/>`);
      else shapes.push(`<path d="M${path}h0" fill="none" stroke="${colour}" stroke-linecap="round" stroke-width="${run.length > 1 ? 1.25 : 5}" stroke-dasharray="${kind === "limit" ? "6 4" : "none"}"/>`);
    }
    if (kind !== "high") labels.push(text(0, height + 36 + 16 * labels.length, `— ${label}`, `fill="${colour}"`));
  });
  const [xs, ys] = plot.axes.map((axis) => axis._splits.map((tick, n) => [plot.valToPos(tick, axis.scale), axis._values[n] ?? ""]));
  const grid = [...xs.map(([x]) => `M${x} 0v${height}`), ...ys.map(([y]) => `M0 ${y}h${width}`)].join("");
  const ticks = [...xs.flatMap(([x, words]) => words.split("\n").map((line, n) => text(x, height + 16 + 14 * n, line, 'text-anchor="middle"'))), ...ys.map(([y, words]) => text(-6, y + 4, words, 'text-anchor="end"'))];
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${plot.width}" height="${height + 64 + 16 * labels.length}" font-family="sans-serif" font-size="12">
<g transform="translate(${left} 30)"><path d="${grid}" stroke="#e4e8ec"/><svg width="${width}" height="${height}">${shapes.join("")}</svg>${ticks.join("")}${labels.join("")}</g></svg>`;
}
