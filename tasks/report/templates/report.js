const font = "system-ui, sans-serif";
const config = {
  font,
  background: null,
  view: { stroke: null },
  text: { color: "var(--ink)" },
  line: { strokeWidth: 2.2 },
  legend: { labelColor: "var(--muted)" },
  axis: {
    domain: false,
    ticks: false,
    tickCount: 5,
    gridColor: "var(--line)",
    labelColor: "var(--muted)",
    labelFontSize: 11,
    labelPadding: 5,
    titleColor: "var(--muted)",
    titleFontSize: 12,
    titleFontWeight: "normal",
  },
};
const MOST_CLOUD_TRIES = 4;
const dialog = document.querySelector("dialog");
const charts = new Map();

function showMention(element) {
  const number = element.dataset.mention;
  const addresses = element.closest("[data-addresses]")?.dataset.addresses; // in the explorer a word has its own page
  if (addresses) return location.assign(JSON.parse(addresses)[number]);
  const template = document.getElementById(`mention-${number}`);
  for (const part of ["word", "about", "where"]) {
    document.getElementById(`mention-${part}`).textContent = template.dataset[part] ?? "";
  }
  document.getElementById("mention-cards").replaceChildren(template.content.cloneNode(true));
  dialog.querySelector("details").hidden = !template.dataset.where;
  dialog.showModal();
  dialog.scrollTop = 0;
  history.pushState({ mention: number }, ""); // so that Back closes the dialog, and does not leave the report
}

async function copy(button) {
  const code = button.previousElementSibling;
  getSelection().selectAllChildren(code);
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Selected"; // a page that is served without TLS may not write to the clipboard
  }
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

async function draw(element, chart) {
  const width = chart.width;
  const spec = JSON.parse(chart.source);
  const isCloud = "marks" in spec;
  const sized = isCloud
    ? { ...spec, width, autosize: "none" }
    : { width, autosize: { type: spec.width ? "pad" : "fit-x", contains: "padding" }, ...spec };
  if (!isCloud) sized.params = [{ name: "room", value: width }];
  // With `ast`, Vega interprets its expressions, since the page's policy forbids eval.
  const options = { mode: isCloud ? "vega" : "vega-lite", renderer: "svg", actions: false, ast: true, config };
  for (let tries = 0; tries < MOST_CLOUD_TRIES; tries++) {
    chart.view?.finalize();
    window.seed = 1;
    chart.view = (await vegaEmbed(element, structuredClone(sized), options)).view;
    if (!isCloud || !element.querySelector("text[font-size='0px']")) break;
    sized.height *= 1.3; // a word that found no room has no size
  }
  element.ariaLabel = chart.label; // Vega puts its own name there
  for (const mark of element.querySelectorAll(".role-mark > *")) {
    const mention = mark.__data__?.datum?.mention;
    if (mention === undefined || mention === null) continue;
    mark.dataset.mention = mention;
    if (mark.tagName === "text" && mark.textContent) {
      mark.setAttribute("tabindex", 0);
      mark.setAttribute("role", "button");
      mark.setAttribute("aria-label", mark.textContent);
    }
  }
  element.dataset.width = width;
}

// A chart is drawn at once, and again when its width changes. Those of closed tabs come last; a printout has them too.
let queue = Promise.resolve();
const observer = new ResizeObserver((entries) => {
  const isHidden = ({ target }) => Number(target.closest("[hidden]") !== null);
  for (const { target } of [...entries].sort((one, other) => isHidden(one) - isHidden(other))) {
    const chart = charts.get(target);
    if (!target.clientWidth || target.clientWidth === chart.width) continue;
    chart.width = target.clientWidth;
    queue = queue
      .then(() => new Promise((resolve) => setTimeout(resolve)))
      .then(() => Number(target.dataset.width) === chart.width || draw(target, chart))
      .catch((error) => console.error(error));
  }
});
function watchCharts(part) {
  for (const element of part.querySelectorAll(".chart")) {
    charts.set(element, { source: element.firstChild.textContent, label: element.ariaLabel });
    observer.observe(element);
  }
}
watchCharts(document);
document.addEventListener("filled", ({ target }) => watchCharts(target)); // the explorer loads some parts later

document.addEventListener("click", ({ target }) => {
  const mention = target.closest("[data-mention]");
  if (mention) showMention(mention);
  if (target.matches("button.copy")) copy(target);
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
dialog?.addEventListener("close", () => !dialog.open && history.state?.mention && history.back());
addEventListener("popstate", () => dialog?.close());
addEventListener("beforeprint", () => document.querySelectorAll("details.more").forEach((each) => (each.open = true)));
document.addEventListener("keydown", (event) => {
  if ((event.ctrlKey || event.metaKey) && event.key === "a" && event.target.matches("pre")) {
    event.preventDefault();
    getSelection().selectAllChildren(event.target);
  }
  if (["Enter", " "].includes(event.key) && event.target.matches("text[data-mention]")) {
    event.preventDefault();
    showMention(event.target);
  }
});
