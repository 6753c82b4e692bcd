// Choosing findings, and saving the labels with them. evaluation/choosing.py does the same, to the byte.

const WHOLE = 1_000_000;
const accepted = new Set();
const total = (own) => [...own.values()].reduce((sum, weight) => sum + weight, 0);

function relabel(own, was, skill) {
  if (was !== null && !own.has(was)) return;
  const weight = was !== null ? own.get(was) : own.size ? Math.floor(total(own) / own.size) : WHOLE;
  own.delete(was);
  if (skill !== null) own.set(skill, data.choices.combine === "all" ? weight : weight + (own.get(skill) ?? 0));
}

/** Text that a spreadsheet would run as a formula gets an apostrophe. */
function csvCell(text) {
  const safe = text.replace(/^('*[=+\-@\t\r])/, "'$1");
  return /[",\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

function chosenLabels() {
  const { given, steps, combine } = data.choices;
  const labels = new Map();
  const labelsOf = (item) => labels.get(item) ?? labels.set(item, new Map()).get(item);
  for (const [item, skill, weight] of given) labelsOf(item).set(skill, weight);
  for (const [finding, item, was, skill] of steps) {
    if (accepted.has(finding)) for (const own of item === null ? labels.values() : [labelsOf(item)]) relabel(own, was, skill);
  }
  const lines = [...labels].flatMap(([item, own]) =>
    [...own].map(([skill, weight]) => {
      const share = Math.floor((weight * WHOLE) / total(own)) / WHOLE;
      return `${csvCell(item)},${csvCell(skill)},${share.toFixed(6)},${own.size > 1 ? combine : ""}\n`;
    }),
  );
  return `item,skill,weight,combine\n${lines.join("")}`;
}

function saveLabels() {
  const address = URL.createObjectURL(new Blob([chosenLabels()], { type: "text/csv" }));
  h("a", { href: address, download: "labels.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}

function choiceInWords() {
  const numbers = [...accepted].sort((a, b) => a - b).join(",");
  const said = `${commas(accepted.size)} of ${count(data.choices.findings, "finding")} accepted.`;
  return accepted.size && accepted.size <= 30 ? `${said} For cogtrace apply, that is --accept ${numbers}` : said;
}

/** Also those that the page is too small to list. */
const everyFinding = () => Array.from({ length: data.choices.findings }, (_, place) => ({ number: place + 1 }));

/** A finding has a box in each list that shows it, and on its own page. */
function accept(chosen, wanted) {
  for (const { number } of chosen) wanted ? accepted.add(number) : accepted.delete(number);
  for (const box of document.querySelectorAll("input[data-finding]")) box.checked = accepted.has(Number(box.dataset.finding));
  for (const status of document.querySelectorAll(".choice")) status.textContent = choiceInWords();
}

function acceptBox(finding, label) {
  const attributes = { type: "checkbox", "data-finding": finding.number, checked: accepted.has(finding.number) ? "" : null };
  const box = h("input", { ...attributes, "aria-label": label ? null : `Accept finding ${finding.number}`, change: () => accept([finding], box.checked) });
  return h("label", { class: "accept" }, box, label);
}

const CHOOSING_LISTS = {
  accept: (finding) => data.choices && !printing && h("div", {}, acceptBox(finding, "Accept this finding"), under("Then save your labels, under ", h("a", { href: "#findings" }, "the list of findings"), ".")),
  choosing: () =>
    data.choices
      ? h(
          "div",
          { class: "controls" },
          h("button", { type: "button", class: "save", click: saveLabels }, "Save labels.csv"),
          action("Accept all", () => accept(everyFinding(), true)),
          action("Accept none", () => accept(everyFinding(), false)),
          h("span", { class: "note choice", role: "status" }, choiceInWords()),
        )
      : leftOut("choices"),
};
