"use strict";
const search = document.getElementById("search");
const filter = document.getElementById("filter");
const textOf = node => node.textContent.toLowerCase();
const findings = [...document.querySelectorAll(".finding")].map(element => ({
  element,
  isOpenAtStart: element.open,
  text: textOf(element.querySelector("summary")) + " " + textOf(element.querySelector(".about")),
  calls: [...element.querySelectorAll(".calls li")].map(call => ({ element: call, text: textOf(call) })),
  fold: element.querySelector(".fold"),
}));
const brief = Math.max(0, ...findings.map(finding => finding.element.querySelectorAll(".calls li:not(.late)").length));
const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

// showCalls returns how many of a finding's calls have all the words. The first of those are in view.
function showCalls(finding, words) {
  const missing = words.filter(word => !finding.text.includes(word));
  let found = 0;
  for (const call of finding.calls) {
    call.element.hidden = !missing.every(word => call.text.includes(word));
    if (!call.element.hidden) found++;
    call.element.classList.toggle("late", found > brief);
  }
  if (finding.fold) {
    finding.fold.hidden = found <= brief;
    finding.fold.querySelector("span").textContent = `${(found - brief).toLocaleString("en")} more`;
  }
  return found;
}

function show() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  let calls = 0, shown = 0;
  for (const finding of findings) {
    const found = finding.element.classList.contains(filter.value) ? showCalls(finding, words) : 0;
    finding.element.hidden = found === 0;
    finding.element.open = words.length > 0 || finding.isOpenAtStart;
    calls += found;
    if (found > 0) shown++;
  }
  const isNarrowed = words.length > 0 || filter.selectedIndex > 0;
  document.getElementById("matches").textContent =
    isNarrowed ? `Matching: ${count(calls, "call")} in ${count(shown, "finding")}.` : "";
  document.getElementById("nothing").hidden = shown > 0;
}

if (search) {
  search.parentElement.hidden = false;
  search.addEventListener("input", show);
  filter.addEventListener("change", show);
  // After Back, a browser fills the fields in again once the page is shown, and tells nobody.
  addEventListener("pageshow", () => setTimeout(show));
  addEventListener("beforeprint", () => findings.forEach(finding => { finding.element.open = true; }));
  addEventListener("afterprint", show);
}
