// Children are appended as nodes or plain text, so nothing in a result is ever parsed as HTML.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}

function element(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function shape(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function formatted(number) {
  return number.toLocaleString("en-US");
}

// Calls `redraw` whenever the window's width changes, for as long as the node is on the page.
function onResize(node, redraw) {
  let known = innerWidth;
  addEventListener("resize", function listener() {
    if (!node.isConnected) removeEventListener("resize", listener);
    else if (innerWidth !== known) redraw();
    known = innerWidth;
  });
}

// Of the column of blocks, in pixels.
function pageWidth() {
  const main = document.querySelector("main");
  return main.clientWidth - 2 * parseFloat(getComputedStyle(main).paddingLeft);
}
