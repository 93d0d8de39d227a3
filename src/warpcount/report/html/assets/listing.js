// Code beside its source. Selecting a row on either side marks its rows on the other.

// Where rows have a heat, their first cell is their count.
function hottestOf(table, indexes) {
  const counts = indexes.map((index) => (table.rows[index].heat ? valueOf(table.rows[index].cells[0]) : 0));
  return indexes[counts.indexOf(counts.reduce((most, count) => Math.max(most, count), 0))];
}

// For each source row, the instructions that count towards it, and those that were inlined from its calls.
function codeOfLines(code, source) {
  const lines = source.rows.map(() => ({ own: [], inlined: [] }));
  code.rows.forEach(({ links = [] }, index) =>
    links.forEach((line, depth) => lines[line][depth ? "inlined" : "own"].push(index)),
  );
  return lines;
}

function describeLine({ own, inlined }) {
  const count = (rows) => `${formatted(rows.length)} instruction${rows.length === 1 ? "" : "s"}`;
  if (!inlined.length) return own.length ? `This line is ${count(own)}, in blue.` : "This line made no code.";
  const others = `Its calls were inlined as ${count(inlined)}, with a dotted edge.`;
  return own.length ? `This line itself is ${count(own)}, in blue. ${others}` : others;
}

// Enter goes to the next match in the grids, and Shift+Enter to the one before.
function finder(grids, status) {
  const name = grids.length > 1 ? "Find in the code and source" : "Find in the code";
  const search = element("input", { type: "search", placeholder: "Find, then Enter", "aria-label": name });
  let [matches, at] = [[], -1];
  search.addEventListener("input", () => {
    const text = search.value.toLowerCase();
    const matchesIn = (grid) => grid.order.filter((index) => contains(grid.table.rows[index], text));
    matches = text ? grids.flatMap((grid) => matchesIn(grid).map((index) => [grid, index])) : [];
    at = -1;
  });
  search.addEventListener("keydown", ({ key, shiftKey }) => {
    if (key !== "Enter" || !search.value) return;
    if (!matches.length) return void (status.textContent = "Not found");
    at = (shiftKey ? Math.max(at, 0) - 1 + matches.length : at + 1) % matches.length;
    const [grid, index] = matches[at];
    grid.select(index);
    grid.revealCell(index, search.value.toLowerCase());
    status.textContent = `${at + 1} of ${formatted(matches.length)}`;
  });
  return search;
}

function drawListing({ code, source }, section) {
  const lines = source && codeOfLines(code, source);
  const status = element("span", { class: "dim", role: "status" });
  const node = element("div", { class: "listing" });
  const bringIntoView = () => node.scrollIntoView({ block: "nearest" });

  const codeGrid = new Grid(code, "Instructions", {
    onSelect: (index) => {
      const [line, ...calls] = code.rows[index].links ?? [];
      sourceGrid?.link(line === undefined ? [] : [line], calls, line);
      codeGrid.link(lines?.[line]?.own ?? [], [], index);
      if (source) status.textContent = line === undefined ? "This instruction has no source line." : "";
      bringIntoView();
    },
    leads: (index) => Boolean(code.rows[index].links),
  });
  const sourceGrid =
    source &&
    new Grid(source, "Source", {
      onSelect: (line) => {
        const { own, inlined } = lines[line];
        sourceGrid.link([line], [], line);
        codeGrid.link(own, inlined, hottestOf(code, own.length ? own : inlined));
        status.textContent = describeLine(lines[line]);
        bringIntoView();
      },
      leads: (line) => lines[line].own.length + lines[line].inlined.length > 0,
    });
  const grids = [sourceGrid, codeGrid].filter(Boolean);
  const hottest = hottestOf(code, codeGrid.order);

  const tools = element("div", { class: "tools" }, finder(grids, status), status);
  if (code.rows[hottest]?.heat)
    tools.prepend(element("button", { onclick: () => codeGrid.select(hottest) }, "Hottest"));
  if (source) status.textContent = "Click a row, or use the arrow keys, to see its other side.";

  section.goTo = (address) => {
    codeGrid.node.focus({ preventScroll: true });
    codeGrid.select(code.rows.findIndex((row) => row.address === address));
  };
  // Scrolling has to wait until the panes are on the page.
  queueMicrotask(() => {
    if (codeGrid.selected >= 0) return;
    codeGrid.reveal(hottest, "middle");
    sourceGrid?.reveal(hottestOf(source, sourceGrid.order), "middle");
  });
  node.append(tools, element("div", { class: "panes" }, ...grids.map((grid) => grid.node)));
  return node;
}
