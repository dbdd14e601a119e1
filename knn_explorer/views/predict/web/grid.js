// A valuer's grid. Every figure comes from the server as text.

function addButton(cell, line, data, send) {
  const actions = {
    listed: data.canStrike && ["Strike out", { strike: line.row }],
    struck: ["Put back", { restore: line.row }],
    rest: data.hasMore && ["List more", { more: true }],
  };
  if (!actions[line.kind]) return;
  const [label, event] = actions[line.kind];
  const button = cell.appendChild(document.createElement("button"));
  Object.assign(button, { textContent: label, name: line.row ?? line.kind, ariaLabel: `${label}: ${line.cells[0][0]}` });
  // A double-click counts once, or it would put back what it struck.
  button.onclick = ({ detail }) => detail < 2 && send(event);
}

// With columns out of sight, the lines would seem not to add up.
function hintWhenCut(root) {
  const [hint, scroller] = root.children;
  const observer = new ResizeObserver(() => (hint.hidden = scroller.scrollWidth <= scroller.clientWidth + 1));
  for (const each of [scroller, scroller.firstChild]) observer.observe(each);
}

function drawGrid(root, data, send) {
  const { head, lines } = data;
  const table = root.querySelector("table");
  const content = JSON.stringify([head, lines, data.canStrike, data.hasMore]);
  if (content === table.drawn) return;
  if (!table.drawn) hintWhenCut(root);
  table.drawn = content;
  const focused = root.getRootNode().activeElement?.name;
  table.replaceChildren();
  const top = table.createTHead().insertRow();
  for (const title of [...head, ""]) {
    Object.assign(top.appendChild(document.createElement("th")), { textContent: title, title, scope: "col" });
  }
  const body = table.createTBody();
  for (const line of lines) {
    const row = Object.assign(body.insertRow(), { className: line.kind });
    for (const [text, small] of line.cells) {
      const cell = row.insertCell();
      cell.appendChild(document.createElement("span")).textContent = text;
      if (small) cell.appendChild(document.createElement("small")).textContent = small;
    }
    const spare = head.length - line.cells.length;
    if (line.kind === "total") row.cells[0].colSpan += spare;
    else for (let count = 0; count < spare; count++) row.insertCell();
    addButton(row.insertCell(), line, data, send);
  }
  [...table.querySelectorAll("button")].find(({ name }) => name === focused)?.focus();
}

export default drawing(drawGrid, ".grid");
