// The lists of skills or labels, and of what a refit changed.

const flagName = (skill) => skill.flag && (skill.sure ? skill.flag : `perhaps ${skill.flag}`);
const textsOfSkill = (skill) => (skill.texts ??= [skill.name, flagName(skill), ...skill.members.flatMap(({ item }) => textsOfItem(item))]);
const sizeColumns = [numbers("Items", (skill) => skill.items), numbers("Answers", (skill) => skill.answers)];
const skillsSpec = { rows: skills, texts: textsOfSkill, alwaysSearch: true, topics: ["skills", "items"] };

const skillTable = (rows, search) =>
  table({
    ...skillsSpec,
    noun: "skill",
    rows,
    columns: [
      skillColumn(),
      ...sizeColumns,
      percents("Confidence", (skill) => skill.confidence),
      numbers("Tries to learn", (skill) => skill.tries),
      percents("Mastered by", (skill) => skill.mastered),
      column(
        "Errors with practice, and flag",
        (skill) => (skill.flag ? skill.urgency : null),
        (_, skill) => [skill.spark && spark(skill.spark), pill(flagName(skill), skill.sure ? data.tones[skill.flag] : "unsure")],
        "whole",
      ),
    ],
    search,
    file: "parameters.csv",
  });

const SKILL_LISTS = {
  skills: () => skillTable(skills, "Search skills, their items and flags"),

  labels: () =>
    table({
      ...skillsSpec,
      noun: "label",
      columns: [
        skillColumn(),
        ...sizeColumns,
        numbers("Students", (label) => label.students),
        numbers("Findings", (label) => label.findings.length),
        column("Errors with practice", (label) => label.spark?.at(-1), (_, label) => spark(label.spark), "whole"),
      ],
      search: "Search labels and items",
      file: "skills.csv",
    }),

  flagged(flag) {
    const own = skills.filter((skill) => skill.flag === flag).sort((a, b) => b.sure - a.sure);
    return few(own, (skill) => [link(skill), !skill.sure && own[0].sure && " (perhaps)"]);
  },

  spare: () =>
    table({
      noun: "skill",
      rows: skills.filter((skill) => skill.spare).sort((a, b) => b.spare - a.spare),
      columns: [
        skillColumn(),
        numbers("Answers after mastery", (skill) => skill.spare),
        percents("Share of its answers", (skill) => skill.spare_share),
      ],
      first: 5,
      topics: ["skills"],
      file: "The page on screen",
    }),

  changes() {
    const places = new Map(skills.map((skill) => [skill.name, skill]));
    const skillLinks = (names) => few(names.split("~~"), (name) => (places.has(name) ? link(places.get(name)) : named(name)));
    const rows = records(data.changes);
    return table({
      noun: "change",
      rows,
      columns: [
        column("Change", (row) => row.change),
        column("Item", (row) => row.item),
        column("Skill", (row) => row.skill, skillLinks),
        column("Was", (row) => row.was, skillLinks),
        numbers("Answers", (row) => row.answers),
      ],
      texts: (row) => [row.item, row.skill, row.was],
      search: "Search changes",
      filters: [...new Set(data.changes.change)].map((title) => ({ title, test: (row) => row.change === title })),
      topics: ["changes"],
      file: "changes.csv",
    });
  },
};
