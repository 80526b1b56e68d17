"use strict";
const all = (selector) => document.querySelectorAll(selector);

// By the reader's clock, so that a page goes out of date even if no later round replaces it.
function markExpired() {
  for (const part of all("[data-until]")) {
    if (Date.now() >= Date.parse(part.dataset.until)) part.classList.add("expired");
  }
}
markExpired();
setInterval(markExpired, 60000);
document.addEventListener("visibilitychange", markExpired);

function showUnit(unit) {
  document.documentElement.dataset.unit = unit;
  for (const button of all(".units button")) button.setAttribute("aria-pressed", button.value === unit);
}
function restoreUnit() {
  let chosen = null;
  try { chosen = localStorage.getItem("rivertemp-unit"); } catch { /* storage is turned off */ }
  showUnit(["C", "F"].includes(chosen) ? chosen : document.documentElement.dataset.unit);
}
restoreUnit();
window.addEventListener("pageshow", restoreUnit);
for (const button of all(".units button")) {
  button.addEventListener("click", () => {
    showUnit(button.value);
    try { localStorage.setItem("rivertemp-unit", button.value); } catch { /* it lasts for this page */ }
  });
}

const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().trim();
for (const search of all("input[type=search]")) {
  search.addEventListener("input", () => {
    const wanted = plain(search.value);
    for (const row of all(".stations li")) row.hidden = !plain(row.querySelector("bdi").textContent).includes(wanted);
    for (const section of all("section")) section.hidden = !section.querySelector("li:not([hidden])");
  });
}
for (const control of all(".units, input")) control.hidden = false;
