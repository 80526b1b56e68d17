// A click on a number gathers its lineage into one box. Without scripts, the link leads to its formula.
const trace = document.getElementById("trace");
const field = (name) => trace.querySelector(`[data-field=${name}]`);

function rawFilesBeneath({ number, station, group }) {
  const files = document.getElementById("raw-files");
  // A model that pools the stations has learnt from all of them, and Holm's correction counts its test.
  const counts = (model) => number.split("/").includes(model) || number.endsWith("/p_holm");
  const pooled = files.dataset.pooled.split(" ").filter(Boolean).some(counts);
  const beneath = ({ dataset }) => (station ? dataset.station === station : !group || dataset.group === group);
  return [...files.querySelectorAll("ul")].filter((list) => pooled || beneath(list));
}

document.addEventListener("click", (event) => {
  if (event.target === trace) return trace.close();
  const link = event.target.closest("a[data-number]");
  if (!link) return;
  event.preventDefault();
  const formula = document.getElementById(link.hash.slice(1));
  trace.querySelector("h3").textContent = `${link.textContent} = ${link.dataset.number}`;
  field("formula").textContent = `${formula.textContent}. ${formula.closest("details").querySelector(".note").textContent}`;
  field("count").textContent = link.dataset.count || "none";
  field("table").replaceChildren(formula.closest("details").querySelector(".file").cloneNode(true));
  field("raw").replaceChildren(...rawFilesBeneath(link.dataset).map((list) => list.cloneNode(true)));
  field("command").textContent = `rivertemp audit STUDY TAG ${link.dataset.number}`;
  trace.showModal();
});

window.addEventListener("beforeprint", () => document.querySelectorAll("details.table").forEach((table) => (table.open = true)));
