// Vega takes Math.random as it loads. With a seed, a word cloud looks the same to every reader.
window.seed = 1;
Math.random = () => (window.seed = (window.seed * 48271) % 2147483647) / 2147483647;

// A cloud's layout reads its canvas again and again, which is slow unless the browser is told.
const getContext = HTMLCanvasElement.prototype.getContext;
HTMLCanvasElement.prototype.getContext = function (kind) {
  return getContext.call(this, kind, { willReadFrequently: true });
};
