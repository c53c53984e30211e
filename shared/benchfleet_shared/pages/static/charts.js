// Draws each `figure.chart` when it comes near the screen, and again when its width changes.
"use strict";
(() => {
  // All of this keeps vega-embed within a policy that allows no eval and no inline style.
  const options = {
    ast: true,
    actions: false,
    defaultStyle: false,
    renderer: "svg",
    tooltip: { disableDefaultStyle: true },
  };

  async function draw(figure) {
    const plot = figure.querySelector(".plot");
    const spec = JSON.parse(figure.querySelector("script").textContent);
    let width = plot.clientWidth;
    const { view } = await vegaEmbed(plot, { ...spec, width }, options);
    if (plot.scrollHeight > plot.clientHeight) plot.tabIndex = 0;
    // Vega puts a search field in a form, which Enter would submit.
    plot.addEventListener("submit", (event) => event.preventDefault());
    figure.classList.add("drawn");
    new ResizeObserver((_, observer) => {
      if (!plot.isConnected) {
        observer.disconnect();
        view.finalize();
      } else if (plot.clientWidth && plot.clientWidth !== width) {
        width = plot.clientWidth;
        view.width(width).runAsync();
      }
    }).observe(plot);
  }

  const nearby = new IntersectionObserver(
    (entries) => {
      for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
        nearby.unobserve(target);
        draw(target);
      }
    },
    { rootMargin: "600px" },
  );
  const seen = new WeakSet();

  function watchNewFigures() {
    for (const figure of document.querySelectorAll("figure.chart")) {
      if (!seen.has(figure)) nearby.observe(figure);
      seen.add(figure);
    }
  }

  watchNewFigures();
  // A page that keeps itself current replaces the children of its `main`.
  new MutationObserver(watchNewFigures).observe(document.querySelector("main"), { childList: true });
})();
