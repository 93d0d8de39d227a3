// How a table's columns share the width. On a phone, long texts get lines of their own above the figures.

const NARROW = matchMedia("(max-width: 700px)"); // as in the style sheet
const NARROW_LETTER = 7.3; // in pixels
const LONG_TEXT = 22;

function sum(numbers) {
  return numbers.reduce((total, number) => total + number, 0);
}

// Widths are in letters. A `fitted` column is as wide as the screen allows. If a row `stacks`, it has several lines.
function layoutOf(columns) {
  if (NARROW.matches) return narrowLayout(columns, Math.floor((pageWidth() - 2) / NARROW_LETTER));
  const last = columns.length - 1;
  const widths = columns.map(({ width }, index) => Math.min(width, index < last ? 70 : 120) + 2.1);
  const tracks = widths.map((width, index) => (index < last ? `${width}ch` : `minmax(${width}ch, 1fr)`));
  return { tracks, width: sum(widths), fitted: [], lines: 1 };
}

function narrowLayout(columns, room) {
  const widths = columns.map(({ width }) => Math.min(width + 1.5, room));
  const fitted = sum(widths) > room ? longTexts(columns) : [];
  const others = widths.filter((_, index) => !fitted.includes(index));
  if (sum(widths) <= room || (fitted.length === 1 && sum(others) < 0.36 * room)) {
    const tracks = widths.map((width, index) => (fitted.includes(index) ? "minmax(0, 1fr)" : `${width}ch`));
    return { tracks, width: sum(others), fitted, lines: 1 };
  }
  const tracks = widths.map((width, index) => `${fitted.includes(index) ? room : width}ch`);
  return { tracks, width: room + 0.1, fitted, stacks: true, lines: fitted.length + linesOf(others, room) };
}

// The longest text is always among them, unless the table starts with a name.
function longTexts(columns) {
  const texts = [...columns.keys()].filter((index) => !columns[index].numeric);
  const longest = Math.max(...texts.map((index) => columns[index].width));
  const startsWithName = texts[0] === 0 && columns.some((column) => column.numeric);
  const main = startsWithName ? 0 : texts.find((index) => columns[index].width === longest);
  return texts.filter((index) => index === main || columns[index].width > LONG_TEXT);
}

function linesOf(widths, room) {
  let [lines, used] = [0, room];
  for (const width of widths) [lines, used] = used + width > room ? [lines + 1, width] : [lines, used + width];
  return lines;
}
