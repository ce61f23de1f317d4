const font = "system-ui, sans-serif";
const config = {
  font,
  background: null,
  view: { stroke: null },
  text: { color: "#1c2330" },
  line: { strokeWidth: 2.2 },
  legend: { labelColor: "#596273" },
  axis: {
    domain: false,
    ticks: false,
    tickCount: 5,
    gridColor: "#e6e8ec",
    labelColor: "#596273",
    labelFontSize: 11,
    labelPadding: 5,
    titleColor: "#596273",
    titleFontSize: 12,
    titleFontWeight: "normal",
  },
};
const dialog = document.querySelector("dialog");
const charts = new Map();

function showMention(number) {
  const template = document.getElementById(`mention-${number}`);
  for (const part of ["word", "about", "where"]) {
    document.getElementById(`mention-${part}`).textContent = template.dataset[part] ?? "";
  }
  document.getElementById("mention-cards").replaceChildren(template.content.cloneNode(true));
  dialog.querySelector("details").hidden = !template.dataset.where;
  dialog.showModal();
  dialog.scrollTop = 0;
}

async function draw(element, chart) {
  const width = chart.width;
  const spec = JSON.parse(chart.source);
  const isCloud = "marks" in spec;
  const sized = isCloud
    ? { ...spec, width, autosize: "none" }
    : { width, autosize: { type: spec.width ? "pad" : "fit-x", contains: "padding" }, ...spec };
  if (!isCloud) sized.params = [{ name: "room", value: width }];
  chart.view?.finalize();
  window.seed = 1;
  // With `ast`, Vega interprets its expressions, since the page's policy forbids eval.
  const options = { mode: isCloud ? "vega" : "vega-lite", renderer: "svg", actions: false, ast: true, config };
  chart.view = (await vegaEmbed(element, sized, options)).view;
  element.ariaLabel = chart.label; // Vega puts its own name there
  for (const mark of element.querySelectorAll(".role-mark > *")) {
    const mention = mark.__data__?.datum?.mention;
    if (mention === undefined || mention === null) continue;
    mark.dataset.mention = mention;
    if (mark.tagName === "text" && mark.textContent) {
      mark.setAttribute("tabindex", isCloud ? -1 : 0);
      mark.setAttribute("role", "button");
      mark.setAttribute("aria-label", mark.textContent);
    }
  }
  element.dataset.width = width;
}

// A chart is drawn when it first has a width, and again when that changes.
let queue = Promise.resolve();
const observer = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    const chart = charts.get(target);
    if (!target.clientWidth || target.clientWidth === chart.width) continue;
    chart.width = target.clientWidth;
    queue = queue
      .then(() => new Promise((resolve) => setTimeout(resolve)))
      .then(() => Number(target.dataset.width) === chart.width || draw(target, chart))
      .catch((error) => console.error(error));
  }
});
for (const element of document.querySelectorAll(".chart")) {
  charts.set(element, { source: element.firstChild.textContent, label: element.ariaLabel });
  observer.observe(element);
}

document.addEventListener("click", ({ target }) => {
  const mention = target.closest("[data-mention]")?.dataset.mention;
  if (mention !== undefined) showMention(mention);
  if (target.matches(".choices > button")) {
    const [choices, ...pages] = target.closest(".tabs").children;
    [...choices.children].forEach((button, index) => {
      button.setAttribute("aria-pressed", button === target);
      pages[index].hidden = button !== target;
    });
  }
});
dialog?.addEventListener("mousedown", ({ clientX, clientY }) => {
  const box = dialog.getBoundingClientRect();
  if (clientX < box.left || clientX > box.right || clientY < box.top || clientY > box.bottom) dialog.close();
});
document.addEventListener("keydown", (event) => {
  if (["Enter", " "].includes(event.key) && event.target.matches("text[data-mention]")) {
    event.preventDefault();
    showMention(event.target.dataset.mention);
  }
});
