// What a reader would call broken in the report as it is laid out now.
() => {
  const found = new Set();
  const edge = document.documentElement.clientWidth + 1;
  const seen = (selector) => [...document.querySelectorAll(selector)].filter((each) => each.checkVisibility());
  if (document.documentElement.scrollWidth > edge) found.add("the page scrolls sideways");
  for (const cell of seen(".table td, .table th, .u-legend th, canvas")) {
    const spills = cell.tagName === "TD" && cell.scrollWidth > cell.clientWidth + 1;
    if (spills || cell.getBoundingClientRect().right > edge) found.add(`clipped: ${cell.closest("[data-name]").dataset.name}`);
  }
  for (const part of seen("section:not(#methods), article, .findings")) {
    if (!part.querySelector("li, td, img, canvas, .warning, .table code")) found.add(`empty: ${part.id}`);
  }
  for (const image of seen("img")) {
    const points = [...atob(image.src.split(",")[1]).matchAll(/font(?:-size)?: (?:\d00 )?([\d.]+)px/g)].map((match) => match[1]);
    const pixels = (Math.min(...points) * (96 / 72) * image.width) / image.naturalWidth;
    if (!points.length || pixels < (matchMedia("print").matches ? 7 : 8)) found.add(`small text: ${image.title}`);
  }
  for (const canvas of seen("canvas")) {
    const colours = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
    let data = false; // in blue, or where all is estimated in red; a limit's line does not count
    const isEstimate = canvas.closest("figure").dataset.name.match(/^(filled|forecast)/);
    for (let at = 0; at < colours.length && !data; at += 4) {
      data = colours[at + 3] > 200 && (colours[at + 2] - colours[at]) * (isEstimate ? -1 : 1) > 100;
    }
    if (!data) found.add(`blank: ${canvas.closest("figure").dataset.name}`);
  }
  return [...found];
}
