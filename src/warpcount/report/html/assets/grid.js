// A table that draws only the rows in view, and is driven by mouse or keyboard.

const LINE_HEIGHT = 22; // --line in the style sheet
const DRAWN_ROWS = 100;
const SPARE_ROWS = 25;
const SHORT_TABLE = 18;
const UNITS = { KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30, ns: 1e-9, us: 1e-6, ms: 1e-3 };

let gridsMade = 0;

function valueOf(text = "") {
  const value = parseFloat(text.replace(/[,<>]/g, "")) * (UNITS[text.split(" ")[1]] ?? 1);
  return Number.isNaN(value) ? -Infinity : value;
}

function contains(row, text) {
  return row.cells.some((cell) => cell.toLowerCase().includes(text));
}

class Grid {
  // `onSelect` hears of every move, and `onOpen` of a click or Enter. Both get an index into `table.rows`.
  constructor(table, label, { sortable = false, onSelect, onOpen, leads = () => false } = {}) {
    Object.assign(this, { table, sortable, onSelect, onOpen, leads, id: `grid${gridsMade++}` });
    this.order = table.rows.map((_, index) => index);
    this.shown = this.order;
    this.filterText = "";
    this.selected = -1;
    this.marks = new Map();
    this.body = element("div", { class: "body", role: "rowgroup" });
    this.node = element("div", {
      class: "grid",
      role: "grid",
      tabindex: 0,
      "aria-label": label,
      onscroll: () => this.firstInView() !== this.first && this.draw(),
      onkeydown: (event) => this.press(event),
    });
    this.head = table.columns.some((column) => column.header) ? this.header() : undefined;
    this.node.append(...[this.head, this.body].filter(Boolean));
    this.layOut();
    onResize(this.node, () => this.layOut());
  }

  // A table that is drawn whole can wrap its texts. In a longer one all rows have one height.
  layOut() {
    const { tracks, width, stacks, lines } = (this.layout = layoutOf(this.table.columns));
    this.rowHeight = LINE_HEIGHT * lines;
    this.wraps = this.layout.fitted.length > 0 && this.table.rows.length <= DRAWN_ROWS;
    this.node.classList.toggle("wraps", this.wraps);
    this.node.classList.toggle("stacks", Boolean(stacks));
    this.node.style.setProperty("--columns", tracks.join(" "));
    this.node.style.setProperty("--width", `${width}ch`);
    this.node.style.setProperty("--row", `${this.rowHeight}px`);
    [...(this.head?.children ?? [])].forEach((cell, column) => this.place(cell, column));
    this.draw();
  }

  place(cell, column) {
    cell.style.width = this.layout.stacks ? this.layout.tracks[column] : "";
    cell.classList.toggle("fitted", this.layout.fitted.includes(column));
  }

  header() {
    const cells = this.table.columns.map(({ header, numeric }, column) => {
      const cell = element("div", { role: "columnheader", class: numeric ? "numeric" : "" });
      cell.append(
        this.sortable ? element("button", { title: "Sort", onclick: () => this.sort(column, cell) }, header) : header,
      );
      return cell;
    });
    return element("div", { class: "row head", role: "row" }, ...cells);
  }

  sort(column, cell) {
    const { numeric } = this.table.columns[column];
    const before = cell.getAttribute("aria-sort");
    const descending = before ? before === "ascending" : numeric;
    for (const other of cell.parentNode.children) other.removeAttribute("aria-sort");
    cell.setAttribute("aria-sort", descending ? "descending" : "ascending");
    const keys = this.table.rows.map((row) => (numeric ? valueOf(row.cells[column]) : row.cells[column]));
    this.order.sort((a, b) => ((keys[a] > keys[b]) - (keys[a] < keys[b])) * (descending ? -1 : 1));
    this.filter(this.filterText);
  }

  filter(text) {
    this.filterText = text.toLowerCase();
    this.shown = this.order.filter((index) => contains(this.table.rows[index], this.filterText));
    this.node.scrollTop = 0;
    this.draw();
  }

  firstInView() {
    if (this.shown.length <= DRAWN_ROWS) return 0;
    const steps = Math.floor(this.node.scrollTop / this.rowHeight / SPARE_ROWS);
    return Math.max(0, steps - 1) * SPARE_ROWS;
  }

  draw() {
    this.first = this.firstInView();
    const drawn = this.shown.slice(this.first, this.first + DRAWN_ROWS);
    this.body.style.height = this.wraps ? "auto" : `${this.shown.length * this.rowHeight}px`;
    this.body.style.paddingTop = `${this.first * this.rowHeight}px`;
    this.body.replaceChildren(...drawn.map((index) => this.row(index)));
    this.node.setAttribute("aria-rowcount", this.shown.length);
    if (drawn.includes(this.selected)) this.node.setAttribute("aria-activedescendant", `${this.id}-${this.selected}`);
    else this.node.removeAttribute("aria-activedescendant");
  }

  row(index) {
    const row = this.table.rows[index];
    const cells = row.cells.map((_, column) => this.cell(row, column));
    const node = element("div", { class: "row", role: "row", id: `${this.id}-${index}` }, ...cells);
    node.addEventListener("click", () => {
      if (String(getSelection())) return; // the user is copying text
      this.select(index);
      this.onOpen?.(index);
    });
    node.classList.toggle("banner", Boolean(row.banner));
    if (this.marks.has(index)) node.classList.add(this.marks.get(index));
    node.classList.toggle("leads", this.leads(index));
    if (index === this.selected) node.setAttribute("aria-selected", "true");
    if (row.heat) node.style.setProperty("--level", row.heat);
    return node;
  }

  cell(row, column) {
    const text = row.cells[column];
    const { numeric, full_bar: fullBar } = row.banner ? {} : this.table.columns[column];
    const cell = element("div", { role: "gridcell", class: row.tones?.[column] ?? "" }, text);
    cell.classList.toggle("numeric", Boolean(numeric));
    if (!row.banner) this.place(cell, column);
    if (text.length > 40) cell.title = text;
    if (fullBar && valueOf(text) > 0) {
      cell.classList.add("bar");
      cell.style.setProperty("--fill", `${(100 * valueOf(text)) / fullBar}%`);
    }
    return cell;
  }

  press(event) {
    if (event.target !== this.node || !this.shown.length) return;
    const at = this.shown.indexOf(this.selected);
    const page = Math.max(1, Math.floor(this.node.clientHeight / this.rowHeight) - 2);
    const last = this.shown.length - 1;
    const moves = { ArrowDown: at + 1, ArrowUp: at - 1, PageDown: at + page, PageUp: at - page, Home: 0, End: last };
    if (event.key in moves) this.select(this.shown[Math.max(0, Math.min(moves[event.key], last))], "edge");
    else if (event.key === "Enter" && at >= 0) this.onOpen?.(this.selected);
    else return;
    event.preventDefault();
  }

  select(index, scroll = "middle") {
    this.selected = index;
    this.reveal(index, scroll);
    this.onSelect?.(index);
    if (!this.onSelect) this.nodeOf(index)?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  // Marks the rows that belong together and those that are only related, and selects one.
  link(indexes, related, toReveal) {
    this.marks = new Map([...related.map((index) => [index, "related"]), ...indexes.map((index) => [index, "linked"])]);
    this.selected = toReveal ?? -1;
    this.reveal(this.selected, "middle");
  }

  nodeOf(index) {
    return this.body.querySelector(`#${this.id}-${index}`);
  }

  reveal(index, scroll) {
    const position = this.shown.indexOf(index);
    const drawn = this.wraps && this.nodeOf(index);
    const top = drawn ? drawn.offsetTop - this.body.offsetTop : position * this.rowHeight;
    const below = (drawn ? drawn.offsetHeight : this.rowHeight) + (this.head?.offsetHeight ?? 0);
    const lowest = top + below - this.node.clientHeight;
    const now = this.node.scrollTop;
    if (position >= 0 && (now > top || now < lowest)) {
      this.node.scrollTop = scroll === "middle" ? (top + lowest) / 2 : Math.max(lowest, Math.min(now, top));
    }
    this.draw();
  }

  // Scrolls sideways to the cell that holds the text.
  revealCell(index, text) {
    const cell = [...this.nodeOf(index).children].find((node) => node.textContent.toLowerCase().includes(text));
    const [box, frame] = [cell, this.node].map((node) => node.getBoundingClientRect());
    if (box.left < frame.left || box.right > frame.right) this.node.scrollLeft += box.left - frame.left;
  }
}

// A row that is about an instruction leads to it in the section's listing, and one about a kernel to that kernel.
function drawTable(table, section) {
  const long = table.rows.length > SHORT_TABLE && !table.rows.some((row) => row.banner);
  const leads = (index) => Boolean(destination(table.rows[index], section));
  const onOpen = (index) => destination(table.rows[index], section)?.();
  const grid = new Grid(table, section.heading, { sortable: long || table.sortable, leads, onOpen });
  if (!long) return grid.node;
  const count = element("span", { class: "dim", role: "status" }, `${formatted(table.rows.length)} rows`);
  const filter = element("input", { type: "search", placeholder: "Filter", "aria-label": `Filter ${section.heading}` });
  filter.addEventListener("input", () => {
    grid.filter(filter.value);
    count.textContent = `${formatted(grid.shown.length)} of ${formatted(table.rows.length)} rows`;
  });
  return element("div", {}, element("div", { class: "tools" }, filter, count), grid.node);
}
