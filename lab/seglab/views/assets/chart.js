// Figures over time.

const EVENT_WORDS = {
  link: (event) => (event.up ? "link back" : "link fails"),
  load: (event) => `load ${Math.round(100 * event.share)}%`,
  fell: () => "fell",
  retrained: () => "retrained",
  settled: () => "settled",
};

// Logarithmic, since queues change a latency a hundredfold.
function latencyAxis(rows) {
  const values = rows.flatMap((row) => row.slice(1)).filter((value) => value > 0);
  const low = Math.floor(Math.log10(Math.max(0.01, Math.min(1, ...values))));
  const high = Math.log10(Math.max(100, ...values));
  return {
    ticks: Array.from({ length: Math.floor(high) - low + 1 }, (_, at) => [10 ** (low + at), `${+(10 ** (low + at)).toFixed(2)} ms`]),
    share: (value) => Math.max(0, (Math.log10(value) - low) / (high - low)),
    lines: SERVICES.map((service) => ({ service, name: service })),
  };
}

const ACCURACY_AXIS = {
  ticks: [0, 0.25, 0.5, 0.75, 1].map((share) => [share, percent(share)]),
  share: (value) => value,
  lines: [{ name: "accuracy" }, { name: "threshold", dashes: "7 5" }],
};

function timeTicks(from, to) {
  const power = 10 ** Math.floor(Math.log10((to - from) / 6));
  const step = [1, 2, 5, 10].map((times) => times * power).find((one) => (to - from) / one <= 6);
  const first = Math.ceil(Math.max(from, 0) / step);
  return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, at) => +((first + at) * step).toPrecision(6));
}

// Each row is a time, then a value or null for each of the axis's lines. `bands` name stretches of time.
function drawChart(rows, axis, { width, height, font, from = 0, to, events = [], bands = [], only = null }) {
  const left = 4.8 * font, right = width - 6.8 * font, top = 1.7 * font, bottom = height - 1.6 * font;
  const x = (seconds) => left + (Math.max(seconds - from, 0) / (to - from)) * (right - left);
  const y = (value) => bottom - axis.share(value) * (bottom - top);
  const lines = axis.lines.map((line, at) => ({ ...line, points: rows.filter((row) => row[at + 1] != null), at }))
    .filter((line) => line.points.length && (!only || line.service === only));

  const curves = [...lines].reverse().map(({ service, dashes, at }) => {
    const d = rows.map((row, index) => (row[at + 1] == null ? "" :
      `${rows[index - 1]?.[at + 1] == null ? `M${x(row[0]) - 1} ${y(row[at + 1])}` : ""}L${x(row[0])} ${y(row[at + 1])}`)).join("");
    return service ? setStrand(svg("path", { d }), service, font * (service === "sensitive" ? 0.33 : 0.2))
      : svg("path", { d, class: "strand", "stroke-width": font * (dashes ? 0.1 : 0.2), "stroke-dasharray": dashes });
  });

  // Each line is named at its end, and names are pushed apart.
  let floor = bottom + font;
  const names = lines.map((line) => ({ ...line, y: y(line.points.at(-1)[line.at + 1]) })).sort((a, b) => b.y - a.y)
    .map((line, at) => {
      floor = Math.min(Math.max(line.y, top + 1.15 * font * (lines.length - 1 - at)), floor - 1.15 * font);
      const key = line.service && svg("text", { class: `filled ${line.service}`, x: right + 0.5 * font, y: floor + 0.3 * font }, SHAPES[line.service]);
      return [key, svg("text", { x: right + (key ? 1.6 : 0.4) * font, y: floor + 0.33 * font }, line.name)];
    });

  let free = 0;
  const marks = events.filter((event) => EVENT_WORDS[event.kind] && event.seconds >= from).map((event) => {
    const at = x(event.seconds), words = EVENT_WORDS[event.kind](event), half = 0.3 * font * words.length;
    const hasRoom = at - half > free;
    if (hasRoom) free = at + half;
    return [svg("line", { class: "event", x1: at, x2: at, y1: top - 0.4 * font, y2: bottom }),
      hasRoom && svg("text", { class: "middle", x: at, y: font }, words)];
  });

  return furnish(picture(width, height, "chart", `${axis.lines.map((line) => line.name).join(", ")} over time`,
    bands.map((band) => band.shaded && svg("rect", { class: "band", x: x(band.from), width: x(band.to) - x(band.from), y: top, height: bottom - top })),
    axis.ticks.map(([value, words]) => [
      svg("line", { class: "rule", x1: left, x2: right, y1: y(value), y2: y(value) }),
      svg("text", { class: "end soft", x: left - 0.4 * font, y: y(value) + 0.33 * font }, words)]),
    bands.length ? bands.map((band) => x(band.to) - x(band.from) > 0.56 * font * band.name.length &&
      svg("text", { class: "middle soft", x: (x(band.from) + x(band.to)) / 2, y: height - 0.35 * font }, band.name))
      : timeTicks(from, to).map((seconds) => svg("text", { class: "middle soft", x: x(seconds), y: height - 0.35 * font }, `${seconds} s`)),
    marks, curves, names), { "font-size": font }, []);
}
