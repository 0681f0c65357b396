// One flow, packet by packet: its lengths under the window, the matches, the vote, and what the switch said.

const FLOW = { width: 1000, height: 340, left: 112, font: 15, axis: 80, reach: 56, matches: 178, vote: 278, said: 286 };
const WINDOW = 4, LONGEST = 1500;

// Stretches of equal keys, as [first, count].
function stretches(keys) {
  const starts = keys.map((_, at) => at).filter((at) => !at || keys[at] !== keys[at - 1]);
  return starts.map((start, at) => [start, (starts[at + 1] ?? keys.length) - start]);
}

// What a packet's match did to the class that the flow held.
function matchEffect(flow, model, at) {
  const segment = flow.segments[flow.entries[at]];
  if (!segment) return null;
  const decided = flow.entries.slice(0, at).some((entry) => flow.segments[entry]?.weight);
  if (decided && (!segment.weight || model.method === "paper")) return "ignored";
  if (!segment.weight) return "backup";
  if (flow.held[at] !== segment.label) return "against";
  return !decided ? "first" : flow.held[at - 1] === segment.label ? "for" : "takes";
}

function drawFlow(flow, model, onPacket) {
  const { width, height, left, font, axis, reach, matches, vote, said } = FLOW;
  const count = flow.lengths.length, pitch = (width - left - 2) / Math.max(count, 12);
  const x = (at) => left + at * pitch, middle = (at) => x(at + 0.5), figures = Math.min(14, 0.355 * pitch);
  const heading = (y, words, kind) => svg("text", { x: 0, y, class: kind ?? "", "font-weight": kind ? null : 700 }, words);

  const packets = flow.lengths.map((length, at) => {
    const tall = 3 + (reach - 3) * Math.sqrt(Math.abs(length) / LONGEST), lost = flow.said[at] < 0;
    return [
      svg("rect", { class: lost ? "packet lost" : "packet", x: x(at + 0.2), width: 0.6 * pitch, y: length > 0 ? axis - tall : axis, height: tall }),
      svg("text", { class: "middle", x: middle(at), y: length > 0 ? axis - tall - 4 : axis + tall + figures, "font-size": figures }, `${Math.abs(length)}`),
      lost && svg("text", { class: "middle wrong", x: middle(at), y: length > 0 ? axis + 14 : axis - 6, "font-size": figures }, "lost"),
      svg("text", { class: "middle soft", x: middle(at), y: height - 4, "font-size": 13 }, `${at + 1}`),
    ];
  });

  const signs = { first: "+", for: "+", takes: "⇄", against: "−", backup: "B", ignored: "·" };
  const hits = flow.entries.map((entry, at) => {
    const effect = matchEffect(flow, model, at);
    if (!effect) return null;
    const opposed = effect === "against" || effect === "ignored", radius = Math.min(12, 0.42 * pitch);
    return svg("g", { class: `match ${effect}` },
      svg("title", {}, model.classes[flow.segments[entry].label]),
      svg("circle", { cx: middle(at), cy: matches, r: radius, fill: opposed ? "var(--paper)" : "var(--ink)", stroke: "var(--ink)", "stroke-width": 1.5 }),
      svg("text", { class: "middle", x: middle(at), y: matches + 5.5, "font-weight": 700, "font-size": 16, style: opposed ? null : "fill:var(--paper)" }, signs[effect]));
  });

  const heaviest = Math.max(1, ...flow.weights), tall = (at) => 3 + 54 * (flow.weights[at] / heaviest);
  const votes = stretches(flow.held).filter(([first]) => flow.held[first] >= 0).map(([first, size]) => {
    const label = flow.held[first], own = Array.from({ length: size }, (_, at) => first + at);
    return svg("g", { class: model.services[label] },
      svg("title", {}, model.classes[label]),
      own.map((at) => svg("rect", { class: "filled", x: x(at) + (at === first ? 3 : 0), width: pitch - (at === first ? 4 : 1), y: vote - tall(at), height: tall(at) })),
      svg("text", { class: "halo", x: x(first) + 4, y: vote - 62, "font-size": 14 }, fitted(model.classes[label], size * pitch - 4, 14)),
      svg("line", { x1: x(first) + 1, x2: x(first) + 1, y1: vote - 74, y2: vote, stroke: "var(--soft)" }));
  });

  // A lost packet says nothing, so it does not break a stretch.
  let last = null;
  const stamps = flow.said.map((label, at) => (last = label < 0 ? last : `${label} ${flow.queued[at]}`));
  const verdicts = stretches(stamps).filter(([first]) => stamps[first]).map(([first, size]) => {
    const name = model.classes[flow.said[first]] ?? "", service = SERVICES[flow.queued[first]];
    const both = `${name} (${service})`, room = size * pitch - 32;
    const words = name !== service && fitted(both, room, font) === both ? both : fitted(name, room, font);
    return svg("g", { class: `said ${service}` },
      svg("title", {}, both),
      svg("rect", { class: "filled", x: x(first) + 1, width: size * pitch - 2, y: said, height: 30, rx: 4 }),
      svg("text", { class: "on-filled", x: x(first) + 7, y: said + 20 }, `${SHAPES[service]} ${words}`));
  });

  const frame = svg("rect", { class: "window", x: left, y: axis - reach - 22, width: WINDOW * pitch, height: 2 * reach + 44, rx: 8 });
  const veil = svg("rect", { class: "veil", y: matches - 15, height: said + 46 - matches });
  const element = picture(width, height, "flow", "The flow's packets, matches and vote",
    svg("svg", { x: left - 1, width: width - left + 1, height, viewBox: `${left - 1} 0 ${width - left + 1} ${height}` }, frame),
    svg("line", { class: "rule", x1: left, x2: width, y1: axis, y2: axis }),
    heading(axis - 46, "Bytes"), heading(axis - 10, "+ outward", "soft"), heading(axis + 20, "− reply", "soft"),
    heading(matches + 5, "Match"), heading(vote - 24, model.method === "paper" ? "Held" : "Vote"),
    heading(said + 20, "Switch said"), heading(height - 4, "packet", "soft"),
    packets, hits, votes, verdicts, veil,
    flow.lengths.map((_, at) => svg("rect", { x: x(at), width: pitch, height, fill: "transparent", cursor: "pointer", onclick: () => onPacket(at) })));
  element.setAttribute("font-size", font);

  function show(at) {
    frame.style.transform = `translateX(${(at + 1 - WINDOW) * pitch}px)`;
    furnish(veil, { x: x(at + 1), width: width - x(at + 1) }, []);
  }
  return { element, show };
}
