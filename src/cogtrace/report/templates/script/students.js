// The class, and the students of one skill.

const BLOCK = 15; // topics or skills side by side
const studentStyle = students.every(({ name }) => name.length <= 40) ? "text unbroken" : "text";
const studentColumn = (studentOf) => column("Student", (row) => studentOf(row).name, (_, row) => link(studentOf(row)), studentStyle);
const worstFirst = (standings) =>
  [...standings].sort((a, b) => statusColumn.value(a) - statusColumn.value(b) || a[data.measure] - b[data.measure]);
const terms = () => [...document.getElementById("terms").cloneNode(true).childNodes];
const byName = (records) => sorted(records, { value: ({ name }) => name }, true);

const questions = (missed) => few(byName(missed), (item) => h("span", { title: gistOf(item) }, named(item.name)), 9);
const quizColumns = [
  column("Score", (student) => student.right, (_, student) => student.attempts),
  column("Missed", (student) => student.missed.length, (missed, student) => (missed ? questions(student.missed) : "none"), "text roomy"),
  { ...column("Not answered", (student) => student.blank.length || null, (_, student) => questions(student.blank), "text roomy"), blank: "" },
];

function standingCell({ sign, tone }, text) {
  return h("span", { class: `standing ${tone}` }, sign && h("span", { "aria-hidden": "true" }, `${sign} `), text);
}

/** Columns of `groups` in the order of their names, so that each block can be called by its first and its last. */
function blocksOf(noun, groups, valueOf, markOf) {
  const ordered = byName(groups);
  const turned = groups.length > 3 && groups.slice(0, 1000).some(({ heading }) => heading.length > 8);
  const cells = (group) => ({
    ...column(group.heading, (student) => valueOf(student, group), null, turned ? "cell turned" : "cell"),
    show(value, student) {
      const mark = markOf(student, group);
      return standingCell(mark, [value, h("span", { class: "unseen" }, mark.word ? `%, ${mark.word}` : "%")]);
    },
    hint: [group.name, group.example].filter(Boolean).join("\n"),
    blank: "",
  });
  return Array.from({ length: Math.ceil(ordered.length / BLOCK) }, (_, number) => {
    const own = ordered.slice(number * BLOCK, (number + 1) * BLOCK);
    const range = own.length > 1 ? `“${own[0].heading}” to “${own.at(-1).heading}”` : `“${own[0].heading}”`;
    return { title: own.length === groups.length ? `all ${noun}` : `${noun}: ${range}`, columns: own.map(cells) };
  });
}

/** A column of standings as one of students, where there is one skill. */
const ofOnlySkill = ({ value, show, ...rest }) => ({
  ...rest,
  value: (student) => (student.standings.has(skills[0]) ? value(student.standings.get(skills[0])) : null),
  show: (key, student) => show(key, student.standings.get(skills[0])),
});

function classroom() {
  const [weak, level] = [{ sign: "↓", tone: "worry", word: "weak on the topic" }, { tone: "plain" }];
  const ofTopics = topicsAreSkills ? [] : topics;
  const ofSkills = skills.length > 1 ? skills : [];
  const marks = [...(ofSkills.length ? Object.values(STATUSES) : []), ...(ofTopics.some((topic) => topic.weak) ? [weak] : [])];
  const key = marks.map((mark) => h("span", {}, standingCell(mark, "%"), mark.word));
  const onTopic = (student, topic) => student.topics.get(topic);
  const onSkill = (student, skill) => student.standings.get(skill);
  const blocks = [
    ...blocksOf("topics", ofTopics, (...cell) => onTopic(...cell)?.right, (...cell) => (onTopic(...cell).weak ? weak : level)),
    ...blocksOf("skills", ofSkills, (...cell) => onSkill(...cell)?.[data.measure], (...cell) => STATUSES[onSkill(...cell).status]),
  ];
  const counts = [
    students[0].stuck > 0 && numbers("Stuck on", (student) => student.stuck),
    numbers("Mastered", (student) => student.mastered),
  ];
  const onlySkill = data.showsMastery ? [statusColumn, proficiencyColumn].map(ofOnlySkill) : [];
  const practice = [percents(MARKS, (student) => student.right), ...(ofSkills.length ? counts : onlySkill)];
  return [
    key.length > 0 && h("p", { class: "key" }, key, h("span", {}, "An empty cell was not practised.")),
    table({
      noun: "student",
      rows: data.quiz ? [...students].sort((a, b) => a.rank - b.rank) : students,
      columns: [studentColumn((student) => student), ...(data.quiz ? quizColumns : practice)],
      blocks,
      texts: (student) => [student.name],
      search: "Search all students",
      alwaysSearch: !ALONE,
      filters: [
        { title: "behind overall", test: (student) => student.behind },
        { title: "weak on a topic", test: (student) => [...student.topics.values()].some((row) => row.weak) },
        { title: "stuck on a skill", test: (student) => data.showsMastery && student.stuck && !data.quiz },
        { title: "nothing mastered", test: (student) => data.showsMastery && !student.mastered },
        { title: "mastered all that they practised", test: (student) => data.showsMastery && student.mastered === student.skills },
      ],
      first: data.quiz ? 30 : FIRST_ROWS,
      topics: ["students", "skills"],
      file: "mastery.csv",
    }),
  ];
}

const studentsOf = (skill) =>
  table({
    noun: "student",
    rows: worstFirst(skill.standings),
    columns: [studentColumn((row) => row.student), ...standingColumns, reasonColumn],
    texts: (row) => [row.student.name],
    search: "Search this skill's students",
    filters: statusFilters,
    topics: ["students"],
    file: "mastery.csv",
  });
