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
    figure.classList.add("drawn");
    new ResizeObserver(() => {
      if (plot.clientWidth && plot.clientWidth !== width) {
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
  document.querySelectorAll("figure.chart").forEach((figure) => nearby.observe(figure));
})();
