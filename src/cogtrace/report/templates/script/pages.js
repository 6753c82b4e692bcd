// The overview and the pages of single topics, skills, students and findings, and the way between them.

const LISTS = {
  ...SKILL_LISTS,
  ...ITEM_LISTS,
  ...HELP_LISTS,
  ...CHOOSING_LISTS,
  classroom,
  topics: topicTable,
  practice: () => fromTemplate(skills[0].page),
  findings: () => findingTable(findings),
  findingItems,
  // In a print of the whole report, these would repeat its lists of items and students. So would a lone skill's.
  skillLists: (skill) =>
    skill && !printing && [
      skill.findings.length > 0 && [h("h2", {}, "Findings"), findingTable(skill.findings)],
      h("h2", {}, "Items"),
      itemTable(skill.members.map(({ item }) => item), { skill, search: `Search this ${data.audit ? "label" : "skill"}'s items`, file: "skills.csv" }),
      !data.audit && [h("h2", {}, "Students"), studentsOf(skill), note(terms())],
    ],
};

function withLists(node, subject) {
  for (const place of node.querySelectorAll("[data-list]")) {
    filled(place, {}, [LISTS[place.dataset.list](place.dataset.of ?? subject)]);
  }
  return node;
}

/** `markup` comes from the templates, which have escaped it. */
function fromTemplate(markup, subject) {
  const node = h("div", {});
  node.innerHTML = markup;
  return withLists(node, subject);
}

const KINDS = {
  topic: { title: "Topic", all: topicsAreSkills ? [] : topics, home: "topics", body: topicPage },
  skill: { title: data.audit ? "Label" : "Skill", all: skills, home: "skills", body: (skill) => fromTemplate(skill.page ?? data.briefSkill, skill) },
  student: { title: "Student", all: students, home: "students", body: studentPage },
  finding: { title: "Finding", all: findings, home: "findings", body: (finding) => fromTemplate(finding.page ?? data.briefFinding, finding) },
};
const overview = document.getElementById("overview");
const pages = new Map();
const leftBy = new Map(); // for each address, the link by which the reader left it

function article(kind, record) {
  // Only a page that was reached by a link has one of the report's own before it in the history.
  const back = action("← Back", () => (history.state?.linked ? history.back() : location.replace(`#${kind.home}`)));
  return h("article", {}, h("p", { class: "back" }, back), h("p", { class: "source" }, kind.title, record.number && ` ${record.number}`), h("h1", {}, named(record.name)), kind.body(record));
}

/** The page at an address, made when it is first asked for and then kept, with its searches and sorts. */
function pageAt(hash) {
  const [, name, number] = hash.match(/^#(topic|skill|student|finding)-(\d+)$/) ?? [];
  const record = KINDS[name]?.all[number - 1];
  if (record && !pages.has(record)) pages.set(record, document.getElementById("pages").appendChild(article(KINDS[name], record)));
  return pages.get(record);
}

function arrive() {
  const page = pageAt(location.hash);
  for (const view of [overview, ...pages.values()]) view.hidden = view !== (page ?? overview);
  const link = leftBy.get(location.hash);
  if (link?.isConnected && !link.closest("nav, [hidden]")) {
    focusOn(link);
    return link.scrollIntoView({ block: "center" });
  }
  const target = page ?? document.getElementById(location.hash.slice(1)) ?? overview;
  const heading = target.querySelector("h1, h2, h3") ?? target;
  focusOn(heading);
  if (heading.matches("h1")) scrollTo(0, 0);
  else heading.scrollIntoView();
}

function leave(event) {
  const link = event.target.closest('a[href^="#"]');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  leftBy.set(location.hash, link).delete(link.hash);
  if (link.hash !== location.hash) history.pushState({ linked: true }, "", link.hash);
  arrive();
}

/** The pages that are printed after the overview. */
function appendix() {
  if (overview.hidden) return null;
  return [KINDS.finding, KINDS.skill].filter((kind) => kind === KINDS.finding || data.audit || skills.length > 1).map((kind) => {
    const drawn = kind.all.filter(({ page }) => page);
    const part = `Printed above: the first ${commas(drawn.length)} of ${count(kind.all.length, kind.title.toLowerCase())}.`;
    return [drawn.map((record) => article(kind, record)), drawn.length < kind.all.length && note(part)];
  });
}

const bar = document.querySelector("nav");
const measureBar = () => document.documentElement.style.setProperty("--bar", `${getComputedStyle(bar).position === "sticky" ? bar.offsetHeight : 0}px`);

withLists(overview);
new ResizeObserver(measureBar).observe(bar);
history.scrollRestoration = "manual";
addEventListener("hashchange", arrive);
addEventListener("click", leave);
whenPrinted(appendix);
if (location.hash) arrive();
document.body.dataset.ready = "";
