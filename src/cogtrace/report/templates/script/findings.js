// The audit's findings, and the items of each.

const findingTable = (rows) =>
  table({
    noun: "finding",
    rows,
    columns: [
      column("Finding", (finding) => finding.name, (_, finding) => [link(finding), finding.note && under(finding.note)]),
      column("Change", (finding) => finding.kind, (kind) => pill(kind, "plain"), "whole"),
      numbers("Evidence", (finding) => finding.evidence, (odds) => commas(Math.round(odds))),
      numbers("Answers", (finding) => finding.answers),
      numbers("Students", (finding) => finding.students),
    ],
    texts: (finding) => [finding.name, ...finding.members.flatMap(({ item, part }) => [...textsOfItem(item), part])],
    search: "Search findings and their items",
    filters: [...new Set(rows.map(({ kind }) => kind))].map((title) => ({ title, test: ({ kind }) => kind === title })),
    topics: ["findings"],
    file: "findings.csv",
  });

/** A table for each part of a split, or each label of a merge. */
function findingItems(finding) {
  const partTable = (members) =>
    table({
      noun: "item",
      rows: members.map(({ item }) => item).sort((a, b) => b.answers - a.answers),
      columns: [
        column("Item", (item) => item.name, (_, item) => itemName(item)),
        numbers("Answers", (item) => item.answers),
        meanColumn((item) => item),
      ],
      texts: textsOfItem,
      search: members.length > FIRST_ROWS + 3 && `Search the items of “${members[0].part}”`,
      topics: ["items"],
      file: "finding_items.csv, from “cogtrace audit”,",
    });
  const parts = [...grouped(finding.members, ({ part }) => part)].map(([part, members]) =>
    h("div", { class: "part" }, part !== null && h("h3", {}, named(part), `: ${count(members.length, "item")}`), partTable(members)),
  );
  return parts.length ? h("div", { class: parts.length > 1 ? "pair" : null }, parts) : leftOut("items");
}
