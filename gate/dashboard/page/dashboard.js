"use strict";
// Keeps the page up to date. It asks for the same address again, and replaces the
// elements marked data-live that the server now draws differently.

const pollEvery = 1000;
const offline = document.getElementById("offline");
const partsOf = (root) => [...root.querySelectorAll("[data-live]")];
const namesIn = (root) => partsOf(root).map((part) => part.dataset.live).join();
const partNamed = (root, name) => root.querySelector(`[data-live="${name}"]`);

// The page as the server last drew it, without what the reader has opened or typed since.
let drawn = document.documentElement.cloneNode(true);

// What tells a link, a field or a finding from the others, before and after a change.
const keyOf = (element) =>
  element.id || element.getAttribute("href") || element.querySelector(".what")?.textContent ||
  element.closest("[data-key]")?.dataset.key;

function replace(old, fresh) {
  const twinOf = (element) =>
    [...fresh.querySelectorAll(element.localName)].find((other) => keyOf(other) === keyOf(element));
  for (const details of old.querySelectorAll("details")) twinOf(details)?.toggleAttribute("open", details.open);
  for (const field of old.querySelectorAll("input, select")) {
    const twin = twinOf(field);
    if (twin) twin.value = field.value;
  }
  const focused = old.contains(document.activeElement) ? twinOf(document.activeElement) : undefined;
  old.replaceWith(fresh);
  focused?.focus({ preventScroll: true });
}

function update(page) {
  for (const fresh of partsOf(page)) {
    const name = fresh.dataset.live;
    const before = partNamed(drawn, name);
    const shown = partNamed(document, name);
    if (!before || !shown || before.outerHTML === fresh.outerHTML) continue;
    // A part that holds others stays for as long as it holds the same ones.
    if (namesIn(fresh) !== "" && namesIn(fresh) === namesIn(before)) continue;
    replace(shown, document.importNode(fresh, true));
  }
  document.title = page.querySelector("title").textContent;
  drawn = page;
}

async function ask() {
  const response = await fetch(location.href, { headers: { "If-None-Match": drawn.dataset.version } });
  if (response.status === 304) return;
  const page = new DOMParser().parseFromString(await response.text(), "text/html").documentElement;
  if (!page.dataset.version) throw new Error(`the answer was ${response.status}, and no page`);
  // Replacing text would take a selection away from under the reader.
  if (getSelection().isCollapsed) update(page);
}

async function poll() {
  if (!document.hidden) offline.hidden = await ask().then(() => true, () => false);
  setTimeout(poll, drawn.querySelector("[data-reading]") ? pollEvery / 5 : pollEvery);
}

if (drawn.dataset.version) poll();

// After Back, a page that the browser kept alive still has the filters that led away from it.
addEventListener("pageshow", (event) => {
  if (event.persisted) document.querySelector("form[role=search]")?.reset();
});

addEventListener("keydown", (event) => {
  const search = document.getElementById("q");
  if (search && event.key === "/" && !event.target.matches("input, select")) {
    event.preventDefault();
    search.focus();
  }
});
