// A time series on a canvas, with a cursor that follows the 3D view.

const BLUE = "#0072b2", ORANGE = "#d55e00", GREEN = "#009e73", PINK = "#b0538a", INK = "#5a6675";

/** A cleared context that draws in CSS pixels, sharp on any screen. */
function surface(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "11px system-ui, sans-serif";
  context.textBaseline = "middle";
  return { context, width, height };
}

function stroke(context, x0, y0, x1, y1, color, width = 1, dashes = []) {
  context.beginPath();
  context.moveTo(x0, y0);
  context.lineTo(x1, y1);
  context.strokeStyle = color;
  context.lineWidth = width;
  context.setLineDash(dashes);
  context.stroke();
  context.setLineDash([]);
}

/** About `count` round numbers from low to high. */
function ticks(low, high, count) {
  const rough = (high - low) / count, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.75);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, k) => +((first + k) * step).toPrecision(10));
}

/** The index of the value nearest to a target. */
function nearest(values, target) {
  return values.reduce((best, value, k) => (Math.abs(value - target) < Math.abs(values[best] - target) ? k : best), 0);
}

class Chart {
  static MARGIN = { left: 52, right: 14, top: 20, bottom: 32 };

  /** `axis` has the bins' x, its range and its label. `seek` takes the x that is clicked or dragged over. */
  constructor(canvas, axis, seek) {
    Object.assign(this, { canvas, axis, series: null, cursor: null });
    const [start, end] = axis.range;
    this.range = [start, end > start ? end : start + 1];
    const follow = (event) => {
      const { left, right } = Chart.MARGIN;
      const share = (event.offsetX - left) / (canvas.clientWidth - left - right);
      if (event.buttons) seek(start + share * (end - start));
    };
    canvas.addEventListener("pointerdown", follow);
    canvas.addEventListener("pointermove", follow);
    new ResizeObserver(() => this.draw()).observe(canvas);
  }

  /** `series` has a name, a colour and each bin's mean; perhaps its low and high, its own x, shading and levels. */
  show(series) {
    this.series = series;
    const known = [...(series.low ?? series.mean), ...(series.high ?? series.mean)].filter(Number.isFinite);
    this.empty = !known.length;
    if (series.levels || this.empty) known.push(0, ...(series.levels ?? [1]));
    const low = Math.min(...known), high = Math.max(...known), room = Math.max(0.05 * (high - low), 1e-4);
    this.limits = [low === 0 && high > 0 ? 0 : low - room, high + room];
    this.draw();
  }

  moveCursor(x) {
    this.cursor = x;
    this.draw();
  }

  draw() {
    if (!this.series || !this.canvas.clientWidth) return;
    const { context, width, height } = surface(this.canvas);
    const { series, range: [start, end], limits: [low, high] } = this;
    const { left, top } = Chart.MARGIN, right = width - Chart.MARGIN.right, bottom = height - Chart.MARGIN.bottom;
    const toX = (x) => left + ((x - start) / (end - start)) * (right - left);
    const toY = (y) => bottom - ((y - low) / (high - low)) * (bottom - top);
    const xs = series.x ?? this.axis.x;

    context.fillStyle = GREEN;
    for (let k = 0; k < (series.shading?.length ?? 0); k += 3) {
      const from = Math.round(toX(series.shading[k])), to = Math.round(toX(series.shading[k + 1]));
      context.globalAlpha = 0.16 * series.shading[k + 2];
      context.fillRect(from, top, Math.max(to - from, 1), bottom - top);
    }
    context.globalAlpha = 1;
    context.fillStyle = INK;
    context.textAlign = "right";
    for (const y of ticks(low, high, (bottom - top) / 32)) {
      stroke(context, left, toY(y), right, toY(y), "#0001");
      context.fillText(y, left - 5, toY(y));
    }
    context.textAlign = "center";
    for (const x of ticks(start, end, (right - left) / 90)) {
      stroke(context, toX(x), bottom, toX(x), bottom + 4, INK);
      context.fillText(x, toX(x), bottom + 11);
    }
    context.fillText(this.axis.label, (left + right) / 2, bottom + 25);
    stroke(context, left, bottom, right, bottom, INK);
    for (const level of series.levels ?? []) stroke(context, left, toY(level), right, toY(level), GREEN, 1, [3, 3]);

    context.fillStyle = context.strokeStyle = series.color;
    if (series.low) {
      const band = new Path2D(), step = (right - left) / xs.length;
      xs.forEach((x, k) => band.rect(toX(x) - step, toY(series.high[k]), 2 * step, toY(series.low[k]) - toY(series.high[k])));
      context.globalAlpha = 0.22;
      context.fill(band);
      context.globalAlpha = 1;
    }
    context.beginPath();
    xs.forEach((x, k) => context[Number.isFinite(series.mean[k - 1]) ? "lineTo" : "moveTo"](toX(x), toY(series.mean[k])));
    context.lineWidth = xs.length > 600 ? 0.8 : 1.4;
    context.lineJoin = "round";
    context.stroke();

    let reading = this.empty ? ": unknown" : "";
    if (this.cursor !== null) {
      stroke(context, toX(this.cursor), top, toX(this.cursor), bottom, "#1c2430");
      const value = series.mean[nearest(xs, this.cursor)];
      if (Number.isFinite(value)) reading = `${series.low ? " ≈" : " ="} ${value.toFixed(3)}`;
    }
    context.font = "600 12px system-ui, sans-serif";
    context.textAlign = "left";
    context.fillText(series.name + reading, left, 9);
  }
}
