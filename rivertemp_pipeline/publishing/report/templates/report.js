// The pop-up of a number, the choice of a station, saving tables and figures, and printing.
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const trace = document.getElementById("trace");
const field = (name) => trace.querySelector(`[data-field=${name}]`);
const shown = document.getElementById("station");
const views = new Map(all("script[data-station]").map((view) => [view.dataset.station, view]));
const MOST_PRINTED_STATIONS = 12;
const DIGIT_PX = 8.6;
const DPI = 300;
let citations;

function auditCommand(number) {
  const [study, tag] = [document.body.dataset.study, document.getElementById("release").dataset.tag];
  const [path, inLake] = [decodeURIComponent(location.pathname), `/${study}/releases/${tag}/report.html`];
  const lake = location.protocol === "file:" && path.endsWith(inLake) ? path.slice(0, -inLake.length) : "";
  const quoted = /^\/\w:/.test(lake) ? `"${lake.slice(1)}"` : `'${lake.replaceAll("'", "'\\''")}'`;
  return tag && `rivertemp audit ${study} ${tag} ${number}${lake && ` --lake ${quoted}`}`;
}

function explain({ textContent, dataset: { number, count, from } }) {
  citations ??= { ...JSON.parse(document.getElementById("citations").textContent), raw: all("#raw-files li") };
  const cited = (files, side) => citations.sets[citations.cited[from][side]].flatMap((run) => files.slice(...run));
  const formula = document.getElementById(`lineage-${number.split("/")[0]}-${number.split("/").at(-1)}`);
  const table = formula.closest("details");
  const item = (text) => Object.assign(document.createElement("li"), { textContent: text });
  trace.querySelector("h3").textContent = `${textContent} = ${number}`;
  field("formula").textContent = `${formula.textContent}. ${table.querySelector(".note").textContent}`;
  field("count").textContent = count || "none";
  field("table").replaceChildren(table.querySelector(".file").cloneNode(true));
  field("fits").replaceChildren(...cited(citations.fits, 0).map(item));
  field("raw").replaceChildren(...cited(citations.raw, 1).map((file) => file.cloneNode(true)));
  field("command").textContent = auditCommand(number);
  field("unreleased").hidden = Boolean(auditCommand(number));
  trace.showModal();
}

function fitTables() {
  const digits = shown.clientWidth / DIGIT_PX;
  for (const table of all(".table table")) {
    if (!table.classList.toggle("stacked", table.style.getPropertyValue("--width") > digits)) continue;
    const headings = all("th", table).map((heading) => heading.textContent);
    all("td", table).forEach((cell) => (cell.dataset.heading = headings[cell.cellIndex]));
  }
}

function show(stations) {
  plots.forEach((plot) => plot.destroy());
  plots.clear();
  shown.innerHTML = stations.map((station) => views.get(station).textContent).join("");
  shown.dataset.shown = stations;
  fitTables();
  all(".chart", shown).forEach(draw);
  all(".chooser a").forEach((link) => link.classList.toggle("chosen", link.hash === `#station=${stations}`));
}

function followAddress() {
  const station = location.hash.replace("#station=", "");
  if (views.has(station)) {
    show([station]);
    shown.scrollIntoView();
  }
}

function search({ target }) {
  const found = new Set();
  for (const item of all(".list li")) {
    const link = item.querySelector("a");
    item.hidden = !`${item.textContent} ${link.hash.replace("#station=", "")}`.toLowerCase().includes(target.value.trim().toLowerCase());
    if (!item.hidden) found.add(link.hash);
  }
  all(".map a").forEach((mark) => (mark.hidden = !found.has(mark.hash)));
}

async function asPng(source) {
  const image = Object.assign(new Image(), { src: source });
  await image.decode();
  const size = { width: Math.round((image.width * DPI) / 96), height: Math.round((image.height * DPI) / 96) };
  const canvas = Object.assign(document.createElement("canvas"), size);
  const pen = Object.assign(canvas.getContext("2d"), { fillStyle: "white" });
  pen.fillRect(0, 0, size.width, size.height);
  pen.drawImage(image, 0, 0, size.width, size.height);
  const png = await new Promise((done) => canvas.toBlob(done));
  // A canvas states no resolution. This is the chunk "pHYs" for 300 dpi, which goes after the header.
  const resolution = Uint8Array.from(atob("AAAACXBIWXMAAC4jAAAuIwF4pT92"), (letter) => letter.charCodeAt(0));
  return new Blob([png.slice(0, 33), resolution, png.slice(33)]);
}

async function save(button) {
  const [owner, format] = [button.closest("[data-name]"), button.dataset.save];
  const image = () => owner.querySelector("img")?.src ?? `data:image/svg+xml,${encodeURIComponent(chartAsSvg(owner))}`;
  // The mark of byte order makes Excel read the file as UTF-8.
  const file = format === "png" ? await asPng(image()) : format !== "svg" && new Blob([format === "csv" ? "\ufeff" : "", button.value]);
  const href = file ? URL.createObjectURL(file) : image();
  Object.assign(document.createElement("a"), { href, download: `${document.body.dataset.study}-${owner.dataset.name}.${format}` }).click();
}

document.addEventListener("click", (event) => {
  const { target } = event;
  if (target === trace) trace.close();
  else if (target.matches("a[data-number]")) event.preventDefault(), explain(target);
  else if (target.matches("[data-save]")) save(target);
  else if (target.matches("[data-days]")) zoom(target.closest("figure"), Number(target.dataset.days));
  else if (target.hash && target.hash === location.hash) followAddress();
});
document.getElementById("search")?.addEventListener("input", search);
addEventListener("hashchange", followAddress);
addEventListener("resize", fitTables);
addEventListener("resize", () => plots.forEach((plot, figure) => plot.setSize({ width: figure.clientWidth, height: plot.height })));

// Paper shows everything unfolded, and the charts at its own width.
addEventListener("beforeprint", () => {
  const [station, folded] = [shown.dataset.shown, all("details:not([open])")];
  document.body.classList.add("paper");
  show(views.size <= MOST_PRINTED_STATIONS ? [...views.keys()] : [station]);
  all("details").forEach((details) => (details.open = true));
  const restore = () => {
    document.body.classList.remove("paper");
    folded.forEach((details) => (details.open = false));
    show([station]);
  };
  addEventListener("afterprint", restore, { once: true });
});

show([shown.dataset.first]);
followAddress();
