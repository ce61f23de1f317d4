// The pages work without this file. It hides the token, loads the slow parts later, and says when the server is busy.
const address = new URL(location);
if (address.searchParams.has("token")) {
  address.searchParams.delete("token"); // it is in a cookie by now
  history.replaceState(null, "", address);
}

async function fill(part, url) {
  part.ariaBusy = true;
  if (!part.dataset.filled) part.firstElementChild.textContent = "Loading…";
  part.dataset.filled = true;
  try {
    part.innerHTML = await (await fetch(url, { headers: { "X-Part": "1" } })).text();
    part.dispatchEvent(new Event("filled", { bubbles: true }));
  } catch {
    part.innerHTML = '<p class="state failure" role="alert">The explorer does not answer. Is it still running?</p>';
  }
  part.ariaBusy = false;
}

function fillVisible() {
  for (const part of document.querySelectorAll("[data-later]:not([data-filled])")) {
    if (!part.closest("details:not([open])")) fill(part, part.dataset.later);
  }
}
fillVisible();
document.addEventListener("toggle", fillVisible, true);

const waiting = document.getElementById("waiting");
// A page that the browser has kept for Back may show a document that has been forgotten since.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
document.addEventListener("submit", ({ target }) => (waiting.textContent = target.dataset.wait));
document.addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="/"]:not([download])');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  const part = link.closest(".pager")?.closest("[data-later]");
  if (part) {
    event.preventDefault();
    fill(part, link.href);
  } else {
    waiting.textContent = "Loading…";
  }
});

// An address holds only the filters that are set.
document.querySelector("form.filters")?.addEventListener("formdata", ({ target, formData }) => {
  for (const field of target.elements) if (!field.value || field.selectedIndex === 0) formData.delete(field.name);
});

document.addEventListener("keydown", (event) => {
  const field = document.querySelector('[data-key="/"]');
  if (event.key === "/" && field && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    field.focus();
  }
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.form?.requestSubmit();
});
