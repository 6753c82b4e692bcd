// The two parts that every list on the page is made of: `table`, and `few` for a run of names.

const FIRST_ROWS = 12;
const MORE_ROWS = 100;
const REDRAWN_ROWS = 300; // a search or a sort folds a longer table back to this, so that it stays quick
const PRINTED_ROWS = 2000;
const alphabet = new Intl.Collator("en", { numeric: true });
// A table that fits keeps its headings under the bar. One that is too wide gets a box of its own to scroll in.
const overflow = new ResizeObserver((entries) =>
  requestAnimationFrame(() => {
    for (const { target } of entries) {
      const scroll = target.closest(".scroll");
      scroll.parentNode?.classList.toggle("overflows", scroll.firstChild.offsetWidth > scroll.offsetWidth + 1);
    }
  }),
);

/** Browsers leave a focused thing where it is if any of it shows. */
function reveal({ target }) {
  if (target.matches(".overflows thead :focus-visible")) target.scrollIntoView({ block: "nearest", inline: "nearest" });
}

/** The first of some things, and a button that unfolds the rest and folds them again. */
function few(things, show, first = 6) {
  const entry = (thing) => h("li", {}, show(thing));
  if (printing || things.length <= first + 1) return h("ul", { class: "few" }, things.map(entry));
  const more = `and ${commas(things.length - first)} more`;
  let rest = [];
  const button = action(more, () => {
    for (const each of rest) each.remove();
    rest = rest.length ? [] : things.slice(first).map(entry);
    button.textContent = rest.length ? "Show fewer" : more;
    button.setAttribute("aria-expanded", rest.length > 0);
    filled(list, {}, [...rest, last]);
    focusOn(rest[0]?.querySelector("a") ?? rest[0] ?? button);
    if (!rest.length) button.scrollIntoView({ block: "nearest" });
  });
  button.setAttribute("aria-expanded", false);
  const last = h("li", {}, button);
  const list = h("ul", { class: "few" }, things.slice(0, first).map(entry), last);
  return printedAs(list, () => few(things, show));
}

// A column has a `title`, the `value(row)` that it sorts by, and `show(value, row, match)`. One with no values is dropped,
// and so is `false` in place of one. One that is not `printed` repeats another list.
const column = (title, value, show = named, style = "text") => ({ title, value, show, style });
const numbers = (title, value, show = commas) => column(title, value, (number) => show(number), "n");
const percents = (title, value) => numbers(title, value, percent);

function sorted(rows, { value }, rising) {
  const keyed = rows.map((row) => [value(row), row]);
  const [known, unknown] = [keyed.filter(([key]) => key != null), keyed.filter(([key]) => key == null)];
  const compare = typeof known[0]?.[0] === "string" ? alphabet.compare : (a, b) => a - b;
  known.sort(([a], [b]) => (rising ? compare(a, b) : compare(b, a)));
  return [...known, ...unknown].map(([, row]) => row);
}

function tableRow(row, columns, match) {
  const cells = columns.map(({ value, show, style, blank = "–" }, place) => {
    const key = value(row);
    return h(place ? "td" : "th", { class: style, scope: place ? null : "row" }, key == null ? blank : show(key, row, match));
  });
  return h("tr", {}, cells);
}

function choice(label, options, choose) {
  const select = h("select", { change: () => choose(options[select.selectedIndex]) }, options.map(({ title }) => h("option", {}, title)));
  return h("label", {}, label, select);
}

/**
 * A table that sorts, searches, filters, unfolds and prints.
 *
 * noun: what a row is. rows: in their first order. columns: as above; the first names the row.
 * texts(row): what a search looks in. search: its label. filters: [{title, test(row)}], to choose one from.
 * blocks: [{title, columns}], further columns that are shown a block at a time.
 * topics: for `leftOut`. file: where the rest is, if paper cannot hold it. first: how many rows show at the start.
 */
function table({ noun, rows, texts, search, filters = [], blocks = [], topics = [], file, first = FIRST_ROWS, ...spec }) {
  const fixed = spec.columns.filter(Boolean).filter(({ value }, place) => !place || rows.some((row) => value(row) != null));
  const all = { title: "all", test: () => true };
  const state = { filter: all, block: blocks[0], by: null, rising: true, ordered: rows, found: rows, match: null, limit: first };
  const columns = (block = state.block) => [...fixed, ...(block?.columns ?? [])];
  const [head, body] = [h("tr", {}), h("tbody", {})];
  const [status, buttons] = [h("span", { class: "note", role: "status" }), h("span", { class: "few" })];
  const input = h("input", { type: "search", autocomplete: "off", input: refresh });
  const grid = h("table", { "aria-label": `${noun}s` }, h("thead", {}, head), body);

  function heading(each) {
    const button = h("button", { type: "button", title: each.hint, click: () => sortBy(each, cell) }, each.title);
    const cell = h("th", { scope: "col", class: each.style }, button);
    return cell;
  }

  function sortBy(each, cell) {
    state.rising = state.by === each ? !state.rising : (each.rising ?? each.style !== "n");
    Object.assign(state, { by: each, ordered: sorted(rows, each, state.rising) });
    for (const other of head.cells) other.removeAttribute("aria-sort");
    cell.setAttribute("aria-sort", state.rising ? "ascending" : "descending");
    refresh();
  }

  function showBlock(block) {
    state.block = block;
    for (const cell of [...head.cells].slice(fixed.length)) cell.remove();
    filled(head, {}, block.columns.map(heading));
    refresh();
  }

  function refresh() {
    const kept = state.ordered.filter(state.filter.test);
    state.match = matcher(input.value);
    state.found = state.match ? matching(kept, texts, state.match) : kept;
    body.replaceChildren();
    extend(Math.min(state.limit, REDRAWN_ROWS));
  }

  function extend(limit) {
    const { found, match } = state;
    const added = found.slice(body.rows.length, found.length <= limit + 3 ? found.length : limit);
    const shown = columns();
    state.limit = limit;
    filled(body, {}, added.map((row) => tableRow(row, shown, match)));
    const rest = found.length - body.rows.length;
    status.textContent = tally(body.rows.length);
    buttons.replaceChildren();
    if (rest > 2 * MORE_ROWS) buttons.append(action(`Show ${MORE_ROWS} more`, () => unfold(limit + MORE_ROWS)));
    if (rest) buttons.append(action(`Show all ${commas(found.length)}`, () => unfold(Infinity)));
    if (body.rows.length > first + 3) buttons.append(action("Show fewer", fold));
  }

  function fold() {
    state.limit = first;
    refresh();
    focusOn(buttons.lastChild);
    buttons.scrollIntoView({ block: "nearest" });
  }

  function unfold(limit) {
    const next = body.rows.length;
    extend(limit);
    focusOn(body.rows[next].querySelector("a") ?? body.rows[next]);
  }

  function tally(shown) {
    const [found, whole] = [state.found.length, count(rows.length, noun)];
    const part = shown < found ? `Showing ${commas(shown)}` : "";
    if (!state.match && state.filter === all) return part && `${part} of ${whole}.`;
    return `${commas(found)} of ${whole} match.${part && ` ${part}.`}`;
  }

  function onPaper() {
    const { found, match } = state;
    const shown = found.slice(0, PRINTED_ROWS);
    const every = blocks.length > 1 && shown.length * blocks.length <= PRINTED_ROWS;
    const sheet = (block) => {
      const kept = columns(block).filter(({ printed = true }) => printed);
      const titles = kept.map(({ title, style }) => h("th", { scope: "col", class: style }, h("span", {}, title)));
      const lines = shown.map((row) => tableRow(row, kept, match));
      return h("table", {}, h("thead", {}, h("tr", {}, titles)), h("tbody", {}, lines));
    };
    const part = blocks.length > 1 && !every && `Printed: only ${state.block.title}.`;
    const chosen = [match && `Search: “${input.value}”.`, state.filter !== all && `Only: ${state.filter.title}.`];
    const said = [...chosen, tally(shown.length), part, (part || shown.length < found.length) && `${file} has all.`];
    return [(every ? blocks : [state.block]).map(sheet), note(said.filter(Boolean).join(" ")), leftOut(...topics)];
  }

  const offered = filters.filter(({ test }) => rows.some(test) && !rows.every(test));
  const controls = [
    search && (rows.length > 5 || spec.alwaysSearch) && h("label", {}, search, input),
    offered.length > 0 && choice("Show", [all, ...offered], (filter) => refresh((state.filter = filter))),
    blocks.length > 1 && choice("Columns", blocks, showBlock),
  ];
  filled(head, {}, columns().map(heading));
  refresh();
  overflow.observe(grid);
  const scroll = h("div", { class: "scroll", focusin: reveal }, grid);
  overflow.observe(scroll);
  const node = h(
    "div",
    { class: "list" },
    controls.some(Boolean) && h("div", { class: "controls" }, controls),
    h("p", { class: "note sideways" }, "Scroll the table sideways for more columns."),
    scroll,
    h("div", { class: "foot" }, status, buttons),
    leftOut(...topics),
  );
  return printedAs(node, onPaper);
}
