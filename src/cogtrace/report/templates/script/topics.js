// The list of topics, and one topic's page.

const skillsOfTopic = (topic) => [...new Set(topic.members.flatMap((item) => item.members.map(({ skill }) => skill)))];
const textsOfTopic = (topic) => (topic.texts ??= [topic.name, ...topic.members.flatMap(textsOfItem)]);

function topicTable() {
  const line = (item) => h("div", { class: "examples", title: gistOf(item) }, item.right !== null && h("b", {}, `${percent(item.right)} `), named(gistOf(item)));
  const hardest = (_, topic) => few(topic.members, line, 2);
  return table({
    noun: "topic",
    rows: topics,
    columns: [
      column("Topic", (topic) => topic.name, (_, topic, match) => groupName(topic, topic.members, match), "text wide"),
      numbers("Items", (topic) => topic.items),
      rightColumn((topic) => topic),
      topics.some((topic) => topic.weak) && numbers("Students weak on it", (topic) => topic.weak),
      skills.length > 1 && column("Its skills", (topic) => skillsOfTopic(topic)[0]?.name, (_, topic) => few(skillsOfTopic(topic), link, 3)),
      { ...column("Hardest items", (topic) => topic.members[0]?.right, hardest, "text stacked"), printed: false },
    ],
    texts: textsOfTopic,
    search: "Search topics and their items",
    first: 25,
    topics: ["topics"],
    file: "topics.csv",
  });
}

const WEAK = "Weak means clearly under the student's own general level, allowing for how hard the items are. Only sure cases are marked, so look at low marks too.";
const topicStandingColumns = [
  percents(MARKS, (row) => row.right),
  numbers("Answers", (row) => row.answers),
  { ...column("Against their own level", (row) => (row.weak ? row.gap : null), () => pill("weak", "worry"), "whole"), blank: "" },
];
const weakestFirst = (rows) => [...rows].sort((a, b) => b.weak - a.weak || (a.weak ? a.gap - b.gap : a.right - b.right));

function topicPage(topic) {
  const right = topic.right === null ? "" : `, with ${percent(topic.right)} ${MARKS === "Right" ? "right" : "of the marks"}${ALONE ? "" : " at the first try"}`;
  return [
    h("p", { class: "lead" }, `${count(topic.items, "item")}, practised by ${count(topic.students, "student")}${right}.`),
    skills.length > 1 && [h("h2", {}, "Skills"), skillTable(skillsOfTopic(topic), "Search this topic's skills")],
    h("h2", {}, "Items"),
    itemTable(topic.members, { topic, search: "Search this topic's items", file: "topics.csv" }),
    h("h2", {}, "Students"),
    table({
      noun: "student",
      rows: weakestFirst(topic.standings),
      columns: [studentColumn((row) => row.student), ...topicStandingColumns, percents(`${MARKS} overall`, (row) => row.student.right)],
      texts: (row) => [row.student.name],
      search: "Search this topic's students",
      filters: [{ title: "weak on it", test: (row) => row.weak }],
      topics: ["students"],
      file: "topic_mastery.csv",
    }),
    topic.weak > 0 && note(WEAK),
  ];
}
