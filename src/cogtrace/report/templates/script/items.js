// The lists of items.

/** `search` says which items these are. `skill`, if given, is the one whose weight and confidence are shown. */
function itemTable(rows, { skill, topic, ...spec }) {
  const membersOf = (item) => (skill ? item.members.filter((member) => member.skill === skill) : item.members);
  const confidences = (_, item) => membersOf(item).map(({ confidence }) => percent(confidence)).join(", ");
  const mixed = skill?.members.some(({ weight }) => weight !== null && weight < 100);
  const showsSkills = data.audit || (skills.length > 1 && (!skill || rows.some((item) => item.members.length > 1)));
  const remarks = ({ flag, reason }) => [flag, reason && `label not checked: ${reason}`].filter(Boolean).join("; ") || null;
  const repeated = rows.some((item) => item.answers !== item.tries);
  return table({
    noun: "item",
    rows,
    columns: [
      column("Item", (item) => item.name, (_, item) => itemName(item), "text wide"),
      rightColumn((item) => item),
      repeated && meanColumn((item) => item),
      numbers("Answers", (item) => item.answers),
      !topic && !topicsAreSkills && column("Topic", (item) => item.topic?.name, (_, item) => link(item.topic)),
      showsSkills && column(data.audit ? "Labels" : "Skills", (item) => item.members[0]?.skill.name, (_, item) => few(item.members, (each) => link(each.skill))),
      mixed && percents("Weight", (item) => membersOf(item)[0].weight),
      column("Confidence", (item) => membersOf(item)[0]?.confidence, confidences, "n"),
      numbers("Discrimination", (item) => item.discrimination, (value) => value.toFixed(2)),
      { ...column("Remarks", remarks, (text) => under(text)), blank: "" },
    ],
    texts: (item) => [...textsOfItem(item), item.flag, item.reason],
    topics: ["items"],
    file: "items.csv",
    ...spec,
  });
}

const ITEM_LISTS = {
  items: () =>
    itemTable(items, {
      search: "Search all items",
      first: 8,
      topics: ["items", "allItems"],
      filters: [
        { title: "mostly wrong", test: (item) => item.attested && item.right < 50 },
        { title: "label not checked", test: (item) => item.reason },
      ],
    }),

  checks() {
    const rank = (item) => (item.flag.includes("worse") ? 0 : item.flag.includes("better") ? 1 : 2);
    const rows = items.filter((item) => item.flag).sort((a, b) => rank(a) - rank(b));
    return itemTable(rows, { search: "Search only the items to check", first: 5 });
  },
};
