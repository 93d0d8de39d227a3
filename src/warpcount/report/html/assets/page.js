// Draws the blocks that html/blocks.py describes.

// Messages set names and commands in backticks.
function withCode(text) {
  return text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? element("code", {}, part) : part));
}

// The browser's own step in its history would forget which views are open.
function link(href, text, follow) {
  const onclick = (event) => {
    event.preventDefault();
    follow();
  };
  return element("a", { href, onclick }, text);
}

function drawText(block, section) {
  const follow = destination(block, section);
  const spans = block.parts.map(([text, tone]) =>
    tone === "accent" && follow
      ? link("#", text, follow)
      : element("span", { class: tone }, ...(tone === "code" ? [text] : withCode(text))),
  );
  const isTitle = section.isTop && section.drawn === 0;
  return element(isTitle ? "h1" : "p", block.indented ? { class: "indented" } : {}, ...spans);
}

function drawHeading({ text, keys }, section) {
  section.heading = text;
  const node = element(section.isTop && section.drawn === 0 ? "h1" : "h2", {}, text);
  const open = () => {
    leaveTrace();
    node.scrollIntoView();
  };
  if (keys && section.isTop) kernelOpeners.push({ keys: new Set(keys), open });
  return node;
}

function drawBullets({ texts, tone }) {
  const list = element("ul", { class: tone });
  for (const text of texts) list.append(element("li", {}, ...withCode(text)));
  return list;
}

function drawLegend({ terms }) {
  const list = element("dl");
  for (const [term, meaning] of terms) list.append(element("dt", {}, term), element("dd", {}, meaning));
  return element("details", { class: "legend", open: "" }, element("summary", {}, "Legend"), list);
}

function drawChooser({ label, choices }) {
  const menu = element("select", { "aria-label": label });
  for (const choice of choices) menu.append(element("option", {}, choice.label));
  const chosen = element("div");
  const node = element("div", { class: "chooser" }, element("div", { class: "tools" }, menu), chosen);
  let [shown, section] = [-1];

  function show(index = 0) {
    if (index === shown) return;
    shown = menu.selectedIndex = index;
    section = sectionOf(choices[index].blocks, false);
    chosen.replaceChildren(drawBlocks(choices[index].blocks, section));
  }

  const record = tracked(show);
  menu.addEventListener("change", () => {
    record(menu.selectedIndex);
    show(menu.selectedIndex);
  });
  kernelOpeners.push({
    keys: new Set(choices.flatMap(({ keys = [] }) => keys)),
    open(key, address) {
      const index = choices.findIndex(({ keys }) => keys?.includes(key));
      record(index);
      show(index);
      menu.focus({ preventScroll: true });
      node.scrollIntoView({ block: "start" });
      if (section.addresses.has(address)) section.goTo(address);
    },
  });
  show();
  return node;
}

const DRAWERS = {
  text: drawText,
  heading: drawHeading,
  bullets: drawBullets,
  legend: drawLegend,
  table: drawTable,
  listing: drawListing,
  treemap: drawTreemap,
  plot: drawPlot,
  roof: drawRoof,
  chooser: drawChooser,
};

// What the blocks of the page, or of one choice, have in common. Rows can lead to these addresses and kernels.
function sectionOf(blocks, isTop) {
  const listings = blocks.filter(({ kind }) => kind === "listing");
  const addresses = new Set(listings.length === 1 ? listings[0].code.rows.map((row) => row.address) : []);
  const keysIn = ({ keys = [], choices = [], root }) =>
    root ? [...pathsToKernels(root).keys()] : [...keys, ...choices.flatMap(keysIn)];
  const kernels = new Set(blocks.flatMap(keysIn));
  addresses.delete(undefined);
  return { isTop, drawn: 0, heading: "Table", addresses, kernels };
}

function drawBlocks(blocks, section) {
  const nodes = document.createDocumentFragment();
  for (const block of blocks) {
    nodes.append(DRAWERS[block.kind](block, section));
    section.drawn++;
  }
  return nodes;
}

function linkTo(heading, index) {
  heading.id = `section${index}`;
  return link(`#${heading.id}`, heading.textContent.replace(/ \(.*/, "").slice(0, 40), () => {
    leaveTrace(`#${heading.id}`);
    heading.scrollIntoView();
  });
}

const BLOCKS = JSON.parse(document.getElementById("blocks").textContent);
document.querySelector("main").replaceChildren(drawBlocks(BLOCKS, sectionOf(BLOCKS, true)));
document.querySelector("nav").append(...[...document.querySelectorAll("main > h2")].map(linkTo));
restoreViews();
