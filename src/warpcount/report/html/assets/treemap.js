// Sizes as areas, one level at a time.

const MOST_TILES = 150;

// Lays falling areas out in strips along the shorter side, keeping each tile near a square.
function squarify(areas, width, height) {
  const boxes = [];
  let [x, y] = [0, 0];
  for (let start = 0; start < areas.length;) {
    const side = Math.min(width, height);
    const worstShape = (sum, end) => Math.max((side / sum) ** 2 * areas[start], (sum / side) ** 2 / areas[end - 1]);
    let [sum, end] = [areas[start], start + 1];
    while (end < areas.length && worstShape(sum + areas[end], end + 1) <= worstShape(sum, end)) sum += areas[end++];
    const thickness = sum / side;
    const upright = width >= height;
    let along = 0;
    for (; start < end; start++) {
      const length = areas[start] / thickness;
      boxes.push(upright ? [x, y + along, thickness, length] : [x + along, y, length, thickness]);
      along += length;
    }
    if (upright) [x, width] = [x + thickness, width - thickness];
    else [y, height] = [y + thickness, height - thickness];
  }
  return boxes;
}

// A kernel has two sets of parts: its opcodes, and its source lines if those are known.
function tilesOf(parent, byLine) {
  const parts = byLine && parent.lines ? parent.lines : parent.children;
  const tiles = parts.filter((tile) => tile.size > 0).sort((a, b) => b.size - a.size);
  if (tiles.length > MOST_TILES + 1) {
    const rest = tiles.splice(MOST_TILES);
    const size = rest.reduce((sum, tile) => sum + tile.size, 0);
    tiles.push({ label: `${formatted(rest.length)} smaller ones`, size, children: rest });
  }
  return tiles.sort((a, b) => b.size - a.size);
}

// By each kernel's key, the places of the tiles that lead down to it.
function pathsToKernels(tile, places = [], found = new Map()) {
  if (tile.keys) for (const key of tile.keys) found.set(key, found.get(key) ?? places);
  else if (tile.children) tilesOf(tile).forEach((part, place) => pathsToKernels(part, [...places, place], found));
  return found;
}

function drawTile(tile, [x, y, width, height], attributes) {
  const node = element("button", { class: tile.children ? "tile opens" : "tile", ...attributes });
  if (width > 40 && height > 20) node.append(element("span", {}, tile.label));
  if (width > 40 && height > 38) node.append(element("span", {}, formatted(tile.size)));
  node.classList.toggle("tall", height > 76);
  Object.assign(node.style, { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` });
  return node;
}

// A view is the places of the opened tiles, and whether a kernel is shown by line.
function drawTreemap({ root }) {
  const trail = element("div", { class: "tools" });
  const map = element("div", { class: "tiles" });
  const status = element("p", { class: "status dim", role: "status" });
  const node = element("div", { class: "treemap" }, trail, map, status);
  let current;

  function describe(tile) {
    const share = ((100 * tile.size) / root.size).toFixed(1);
    const inside = tile.children ? `, in ${formatted(tile.children.length)} parts` : "";
    return `${formatted(tile.size)} instructions (${share}%)${inside}: ${tile.label}`;
  }

  function go(places, byLine = false) {
    record({ places, byLine });
    show({ places, byLine });
    map.firstChild?.focus({ preventScroll: true });
  }

  function showTrail(path, { places, byLine }) {
    const kernelAt = path.findIndex((tile) => tile.lines);
    const steps = path.map((tile, depth) => {
      const onclick = () => go(places.slice(0, depth), byLine && depth >= kernelAt);
      return element("button", { onclick }, tile.label.slice(0, 60));
    });
    const ways = ["By opcode", "By line"].map((name, isByLine) => {
      const onclick = () => go(places.slice(0, kernelAt), Boolean(isByLine));
      return element("button", { onclick, "aria-pressed": byLine === Boolean(isByLine) }, name);
    });
    trail.replaceChildren(...steps, ...(kernelAt < 0 ? [] : ways));
  }

  function show(view = { places: [], byLine: false }) {
    const { places, byLine } = (current = view);
    const path = places.reduce((above, place) => [...above, tilesOf(above.at(-1), byLine)[place]], [root]);
    const [parent, width] = [path.at(-1), pageWidth()];
    const [tiles, height] = [tilesOf(parent, byLine), Math.max(0.36 * width, 340)];
    const areas = tiles.map((tile) => (tile.size / parent.size) * width * height);
    const nodes = squarify(areas, width, height).map((box, place) => {
      const tell = () => (status.textContent = describe(tiles[place]));
      const onclick = () => (tiles[place].children ? go([...places, place], byLine) : tell());
      const label = describe(tiles[place]);
      const drawn = drawTile(tiles[place], box, { "aria-label": label, onclick, onfocus: tell, onmouseenter: tell });
      drawn.style.setProperty("--hue", (210 + 47 * place) % 360);
      return drawn;
    });
    map.style.height = `${height}px`;
    map.replaceChildren(...nodes);
    showTrail(path, view);
    status.textContent = describe(parent);
  }

  const record = tracked(show);
  const paths = pathsToKernels(root);
  kernelOpeners.push({
    keys: paths,
    open(key) {
      go(paths.get(key));
      node.scrollIntoView({ block: "nearest" });
    },
  });
  onResize(node, () => show(current));
  show();
  return node;
}
