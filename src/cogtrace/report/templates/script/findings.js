// The audit's findings, and the items of each.

const findingLink = (finding) => h("a", { href: `#${finding.id}` }, `finding ${finding.number}`);

function findingName(finding) {
  const name = [h("b", {}, `${finding.number}. `), link(finding), finding.note && under(finding.note)];
  return data.choices && !printing ? h("div", { class: "chosen" }, acceptBox(finding), h("div", {}, name)) : name;
}

const findingTable = (rows) =>
  table({
    noun: "finding",
    rows,
    columns: [
      column("Finding", (finding) => finding.number, (_, finding) => findingName(finding)),
      column("Change", (finding) => finding.kind, (kind) => pill(kind, "plain"), "whole"),
      numbers("Evidence", (finding) => finding.evidence, (odds) => commas(Math.round(odds))),
      numbers("Answers", (finding) => finding.answers),
      numbers("Students", (finding) => finding.students),
    ],
    texts: (finding) => [`${finding.number}`, finding.name, ...finding.members.flatMap(({ item, part }) => [...textsOfItem(item), part])],
    search: "Search findings and their items",
    filters: [...new Set(rows.map(({ kind }) => kind))].map((title) => ({ title, test: ({ kind }) => kind === title })),
    topics: ["findings"],
    file: "findings.csv",
  });

/** A table for each part of a split, each label of a merge, or each label that unlabelled items would get. */
function findingItems(finding) {
  const flow = (way, { by }) => [pill(way, "spare"), " by ", findings[by - 1] ? findingLink(findings[by - 1]) : `finding ${by}`];
  const partTable = (part, members) =>
    table({
      noun: "item",
      rows: [...members].sort((a, b) => (b.flow !== null) - (a.flow !== null) || b.item.answers - a.item.answers),
      columns: [
        column("Item", ({ item }) => item.name, (_, { item }) => itemName(item)),
        numbers("Answers", ({ item }) => item.answers),
        meanColumn(({ item }) => item),
        { ...column("Other findings", (member) => member.flow, flow), blank: "" },
      ],
      texts: ({ item }) => textsOfItem(item),
      search: members.length > FIRST_ROWS + 3 && `Search the items of “${part}”`,
      topics: ["items"],
      file: "finding_items.csv, from “cogtrace audit”,",
    });
  function heading(part, members) {
    const coming = members.filter(({ flow }) => flow === "comes").length;
    return h("h3", {}, named(part), `: ${count(members.length - coming, "item")}`, coming > 0 && `, and ${commas(coming)} more by other findings`);
  }
  const parts = [...grouped(finding.members, ({ part }) => part)].map(([part, members]) =>
    h("div", { class: "part" }, part !== null && heading(part, members), partTable(part, members)),
  );
  return parts.length ? h("div", { class: parts.length > 1 ? "pair" : null }, parts) : leftOut("items");
}
