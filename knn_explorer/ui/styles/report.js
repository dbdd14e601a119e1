// A chart measures its box and its labels as it draws, so a folded one waits until it is opened.
function drawVisibleCharts() {
  for (const figure of document.querySelectorAll("figure[data-spec]")) {
    if (figure.closest("details:not([open])")) continue;
    const { data, layout } = JSON.parse(figure.dataset.spec);
    delete figure.dataset.spec;
    figure.style.height = `${layout.height}px`;
    Plotly.newPlot(figure, data, layout, { displaylogo: false, responsive: true });
  }
}

let openedForPrinting = [];
addEventListener("beforeprint", () => {
  openedForPrinting = [...document.querySelectorAll("details:not([open])")];
  for (const part of openedForPrinting) part.open = true;
  drawVisibleCharts();
});
addEventListener("afterprint", () => {
  for (const part of openedForPrinting) part.open = false;
});
addEventListener("toggle", drawVisibleCharts, true);
drawVisibleCharts();
