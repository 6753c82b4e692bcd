// What several lists show in the same way.

const STATUSES = {
  stuck: { sign: "!", tone: "worry", word: "stuck" },
  learning: { sign: "", tone: "plain", word: "not yet mastered" },
  "too few answers": { sign: "?", tone: "unsure", word: "too few answers" },
  mastered: { sign: "✓", tone: "fine", word: "mastered" },
};
const MARKS = data.scale.kind === "binary" ? "Right" : "Marks";
const SHOWN_MATCHES = 3;
const pill = (text, tone) => h("span", { class: `flag ${tone}` }, text);
const under = (...children) => h("div", { class: "under" }, children);
const textsOfItem = (item) => [item.name, item.text];
const gistOf = (item) => item.gist ?? (item.text || item.name);

/** An item's id over its text. A long text shows its gist, and opens. */
function itemName(item) {
  if (!item.text) return named(item.name);
  if (!item.gist || printing) return [named(item.name), under(named(item.text))];
  return [named(item.name), h("details", { class: "under" }, h("summary", {}, named(item.gist)), named(item.text))];
}

const statusColumn = {
  ...column("Status", (row) => Object.keys(STATUSES).indexOf(row.status), null, "whole"),
  show: (_, { status }) => pill(STATUSES[status].word, STATUSES[status].tone),
};
const proficiencyColumn = column(
  "Proficiency",
  (row) => row.proficiency,
  (value, row) => [percent(value), row.proficiency_low < row.proficiency_high && under(`${row.proficiency_low} to ${row.proficiency_high}`)],
  "n",
);
const statusFilters = Object.entries(STATUSES).map(([status, { word }]) => ({ title: word, test: (row) => row.status === status }));
const standingColumns = [
  statusColumn,
  proficiencyColumn,
  percents("Mastery", (row) => row.mastery),
  numbers("Answers", (row) => row.answers),
  percents("Recent marks", (row) => row.recent_marks),
];
const reasonColumn = { ...column("Why", (row) => row.reason, (reason) => under(reason)), blank: "" };
const meanOutcome = (value) => (data.scale.kind === "binary" && data.scale.highest === 1 ? percent(Math.round(100 * value)) : `${value}`);
const meanColumn = (itemOf) =>
  numbers(data.scale.kind === "binary" ? "Right, of all answers" : "Mean outcome", (row) => itemOf(row).mean_outcome, meanOutcome);
const rightColumn = (of) => ({ ...percents(ALONE ? MARKS : `${MARKS} at first try`, (row) => of(row).right), rising: true });

/** The name of a topic or skill, over those of its `members` that a search found, or else an example. */
function groupName(group, members = [], match = null) {
  const found = match ? matching(members, textsOfItem, match) : [];
  if (found.length) return [link(group), under(few(found, (item) => h("mark", {}, itemName(item)), SHOWN_MATCHES))];
  return [link(group), group.example && h("div", { class: "under examples", title: group.example }, "e.g. ", named(group.example))];
}

const skillName = (skill, match) => groupName(skill, match ? skill.members.map(({ item }) => item) : [], match);
const skillColumn = (skillOf = (row) => row) =>
  column(data.audit ? "Label" : "Skill", (row) => skillOf(row).name, (_, row, match) => skillName(skillOf(row), match), "text wide");

function spark(errors) {
  const points = errors.map((error, place) => `${(56 * place) / (errors.length - 1)},${24 - 0.24 * error}`);
  const label = `Errors go from ${errors[0]}% to ${errors.at(-1)}%`;
  const frame = { class: "spark", width: 58, height: 26, viewBox: "-1 -1 58 26", role: "img", "aria-label": label };
  return svg("svg", frame, svg("polyline", { points: points.join(" ") }));
}
