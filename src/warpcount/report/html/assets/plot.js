// A count against a size. On logarithmic axes a power of the size is a straight line.

const PLOT = { widest: 820, height: 380, left: 56, top: 28, bottom: 330 };
const COMPACT = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

function axis(values, from, to, logarithmic) {
  const scale = logarithmic ? Math.log : (value) => value;
  const low = logarithmic ? Math.min(...values) : Math.min(0, ...values);
  const span = scale(Math.max(...values)) - scale(low);
  return (value) => from + (to - from) * (span ? (scale(value) - scale(low)) / span : 0.5);
}

// Keeps the values whose labels have room.
function spaced(values, place, room) {
  const kept = [];
  for (const value of values) {
    if (!kept.length || Math.abs(place(value) - place(kept.at(-1))) >= room) kept.push(value);
  }
  return kept;
}

function plotted({ points, x_label: xLabel, y_label: yLabel }, logarithmic) {
  const { widest, height, left, top, bottom } = PLOT;
  const width = Math.min(widest, pageWidth());
  const right = width - 30;
  const xs = points.map(([x]) => x);
  const ys = points.map(([, y]) => y).sort((a, b) => b - a);
  const placeX = axis(xs, left + 16, right, logarithmic);
  const placeY = axis([...ys, ...points.map(([, y, margin]) => y + margin)], bottom - 16, top + 8, logarithmic);
  const svg = shape("svg", {
    viewBox: `0 0 ${width} ${height}`,
    role: "img",
    "aria-label": `${yLabel} against ${xLabel}`,
  });
  for (const x of spaced(xs, placeX, 56)) {
    svg.append(shape("line", { class: "rule", x1: placeX(x), x2: placeX(x), y1: top, y2: bottom }));
    svg.append(shape("text", { x: placeX(x), y: bottom + 18, "text-anchor": "middle" }, formatted(x)));
  }
  for (const y of spaced(ys, placeY, 20)) {
    svg.append(shape("line", { class: "rule", x1: left, x2: right, y1: placeY(y), y2: placeY(y) }));
    svg.append(shape("text", { x: left - 8, y: placeY(y) + 4, "text-anchor": "end" }, COMPACT.format(y)));
  }
  svg.append(shape("text", { x: (left + right) / 2, y: height - 8, "text-anchor": "middle" }, xLabel));
  svg.append(shape("text", { x: left, y: 16 }, yLabel));
  svg.append(shape("polyline", { class: "curve", points: points.map(([x, y]) => [placeX(x), placeY(y)]).join(" ") }));
  for (const [x, y, margin] of points) {
    const [y1, y2] = [placeY(Math.max(y - margin, 1)), placeY(y + margin)];
    if (margin) svg.append(shape("line", { class: "curve", x1: placeX(x), x2: placeX(x), y1, y2 }));
    const tip = shape("title", {}, `${xLabel} = ${formatted(x)}: ${formatted(y)}`);
    svg.append(shape("circle", { cx: placeX(x), cy: placeY(y), r: 4.5 }, tip));
  }
  return svg;
}

function drawPlot(plot) {
  const toggle = element("input", { type: "checkbox" });
  toggle.checked = plot.points.every(([x, y]) => x > 0 && y > 0);
  toggle.disabled = !toggle.checked;
  const picture = element("div", {}, plotted(plot, toggle.checked));
  const redraw = () => picture.replaceChildren(plotted(plot, toggle.checked));
  toggle.addEventListener("change", redraw);
  onResize(picture, redraw);
  return element("div", { class: "plot" }, picture, element("label", { class: "tools" }, toggle, "Logarithmic axes"));
}
