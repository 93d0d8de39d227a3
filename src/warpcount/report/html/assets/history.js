// Each move inside the page is a step in the browser's history, so that Back undoes it.

const restorers = new Map();
const kernelOpeners = [];

// Gives a function that records a new value. `restore` hears of the value to go back to, or of undefined.
function tracked(restore) {
  const name = `view${restorers.size}`;
  restorers.set(name, restore);
  return (value) => history.pushState({ ...history.state, [name]: value }, "");
}

// For a move that only scrolls. The browser itself scrolls back.
function leaveTrace(hash) {
  history.pushState(history.state, "", hash);
}

function restoreViews() {
  for (const [name, restore] of restorers) restore(history.state?.[name]);
}

// An opener has the `keys` of its kernels, and `open(key, address)`. The last that has a key is asked.
function openerOf(key) {
  return kernelOpeners.findLast((opener) => opener.keys.has(key));
}

// What a click on a row or a finding does, or undefined if it has nowhere to lead.
function destination({ address, kernel }, section) {
  if (section.addresses.has(address)) {
    return () => {
      leaveTrace();
      section.goTo(address);
    };
  }
  if (section.isTop && section.kernels.has(kernel)) return () => openerOf(kernel).open(kernel, address);
}

addEventListener("popstate", restoreViews);
