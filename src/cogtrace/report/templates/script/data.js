// The page's data, as records that point to each other. contents.py packs it.

async function unpacked(base64) {
  const letters = atob(base64);
  const bytes = new Uint8Array(letters.length);
  for (let place = 0; place < bytes.length; place++) bytes[place] = letters.charCodeAt(place);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

/** Rows of a table that came as columns. */
function records(columns = {}, start = 0, end = Object.values(columns)[0]?.length ?? 0) {
  const names = Object.keys(columns);
  return Array.from({ length: end - start }, (_, place) => {
    const record = {};
    for (const name of names) record[name] = columns[name][start + place];
    return record;
  });
}

/** Records that each have a page, at `#kind-1` and on. */
const withPages = (kind, columns, extra) =>
  records(columns).map((record, place) => Object.assign(record, { id: `${kind}-${place + 1}` }, extra()));

const data = await unpacked(document.getElementById("data").textContent);
const skills = withPages("skill", data.skills, () => ({ members: [], standings: [], findings: [] }));
const students = withPages("student", data.students, () => ({ standings: new Map(), topics: new Map() }));
const findings = withPages("finding", data.findings, () => ({ members: [] }));
const items = records(data.items).map((item) => Object.assign(item, { members: [] }));
const topics = records(data.topics).map((topic) => Object.assign(topic, { members: [], standings: [] }));
const topicsAreSkills = topics.some(({ id }) => id.startsWith("skill")); // each then has its skill's page
const ALONE = students.length === 1;

for (const item of items) (item.topic = topics[item.topic])?.members.push(item);
for (const standing of records(data.topicStandings)) {
  Object.assign(standing, { student: students[standing.student], topic: topics[standing.topic] });
  standing.student.topics.set(standing.topic, standing);
  standing.topic.standings.push(standing);
}
data.quiz?.attempts.forEach((attempts, place) => {
  const [missed, blank] = [data.quiz.missed, data.quiz.blank].map((each) => each[place].map((item) => items[item]));
  Object.assign(students[place], { missed, blank, attempts });
});
for (const member of records(data.members)) {
  Object.assign(member, { item: items[member.item], skill: skills[member.skill] });
  member.item.members.push(member);
  member.skill.members.push(member);
}
for (const standing of records(data.standings)) {
  Object.assign(standing, { student: students[standing.student], skill: skills[standing.skill] });
  standing.student.standings.set(standing.skill, standing);
  standing.skill.standings.push(standing);
}
for (const member of records(data.findingItems)) findings[member.finding].members.push({ ...member, item: items[member.item] });
for (const finding of findings) for (const label of finding.labels) skills[label].findings.push(finding);
students.reduce((start, student) => (student.start = start) + student.rows, 0);

/** A row for each of the student's answers and each skill that it bears on; null if they were left out. */
function trailOf(student) {
  if (student.rows === null) return null;
  let step = 0;
  return records(data.answers, student.start, student.start + student.rows).map((row) =>
    Object.assign(row, { step: (step += row.gap), item: items[row.item], skill: skills[row.skill] }),
  );
}

/** What the page lacks on these topics, and where it can be had. */
const leftOut = (...topics) => topics.flatMap((topic) => data.leftOut[topic] ?? []).map((sentence) => note(sentence));
