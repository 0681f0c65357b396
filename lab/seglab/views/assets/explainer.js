// The story of one verdict: the drawing of the flow, a player that slides the window, and each step in words.

const DECIDERS = { segment: "Key Segments", backup: "the backup tree", policy: "the header tree" };
const STEP_MS = 900;

const isWrong = (flow) => flow.label != null && flow.label !== flow.predicted;

function verdictHeading(flow) {
  if (flow.predicted == null) return html("h3", {}, `Flow ${flow.flow}: nothing of it arrived`);
  const truth = flow.label == null ? null
    : isWrong(flow) ? html("span", { class: "wrong" }, ` ✗ wrong: it is ${flow.label}`) : " ✓ right";
  return html("h3", {}, `Flow ${flow.flow}: the switch said `, marked(flow.service, flow.predicted), truth);
}

function verdictWords(flow) {
  const facts = [flow.tuple, `${flow.count} packet${flow.count > 1 ? "s" : ""}`].filter(Boolean).join(", ");
  if (flow.predicted == null) return `${facts}.`;
  const late = flow.at > flow.lengths.length && !flow.collided ? ", as a switch counts only the packets that reach it" : "";
  return `${facts}. Decided by ${DECIDERS[flow.by]}, at packet ${flow.at}${late}.`;
}

function leafWords({ leaf }, model) {
  if (!leaf) return "The header tree was being retrained online, so the leaf that this flow met is not known.";
  const verdict = [marked(leaf.service, html("b", {}, model.classes[leaf.label])), model.classes[leaf.label] === leaf.service ? "" : ` (${leaf.service})`];
  return leaf.if.length ? [html("b", {}, "The header tree "), "guesses ", verdict, `, because ${new Intl.ListFormat("en-GB").format(leaf.if)}.`]
    : [html("b", {}, "The header tree "), "has one leaf, and guesses ", verdict, " for every flow."];
}

function differenceWords(flow, model) {
  const lost = flow.said.some((label) => label < 0);
  if (!flow.differs.length) return flow.collided ? "Another flow held this flow's slot, which happened not to change what the switch said." : null;
  const cause = flow.collided ? "Another flow held or took its slot in the switch."
    : lost ? "Packets were lost, so a switch saw other windows than these."
    : flow.reordered ? "Its packets reached a switch in another order."
    : model.method === "paper" ? "A pause after packet 4 makes the backup tree's class final."
    : "A packet came late, or the switch's program or entries are not the model's.";
  return `From packet ${flow.differs[0] + 1}, what the switch said differs from the matches drawn here, ` +
    `which are those of an undisturbed flow. ${cause}`;
}

function stepWords(flow, model, at) {
  const segment = flow.segments[flow.entries[at]], name = (label) => html("b", {}, model.classes[label]);
  const held = flow.held[at], weight = flow.weights[at], before = flow.weights[at - 1];
  const matches = segment && ["A segment of ", name(segment.label), model.method === "paper" ? " matches" : ` matches, with weight ${segment.weight}`];
  const words = {
    null: () => ["No segment matches", held < 0 ? "." : [", so the flow keeps ", name(held), "."]],
    backup: () => ["The backup tree says ", name(held), ", until a segment matches."],
    ignored: () => [segment.weight ? matches : "The backup tree answers", ", but an earlier segment has decided."],
    first: () => [matches, ". It is the first, so the flow takes its class."],
    for: () => [matches, `. The vote grows from ${before} to ${weight}.`],
    against: () => [matches, ". The vote for ", name(held), ` falls from ${before} to ${weight}.`],
    takes: () => [matches, ". It outweighs ", name(flow.held[at - 1]), ` (${before}) and takes over.`],
  }[matchEffect(flow, model, at)]();
  const source = flow.saidBy[at] !== "policy" ? "" : held < 0 || flow.collided ? ", as the header tree says"
    : ", since training found the header tree more reliable here";
  const stamp = flow.said[at] < 0 ? "The packet was lost."
    : ["The switch marked the packet ", marked(SERVICES[flow.queued[at]], name(flow.said[at])), source, "."];
  return html("p", { class: "words" }, html("b", {}, `Packet ${at + 1}. `), words, " ", stamp);
}

function windowTable(flow, at) {
  const segment = flow.segments[flow.entries[at]];
  const cells = Array.from({ length: WINDOW }, (_, cell) => flow.lengths[at + 1 - WINDOW + cell]);
  const row = (name, kind, values) => html("tr", { class: kind }, html("th", { style: "width:5.5em" }, name), values.map((value) => html("td", {}, value)));
  return html("table", {},
    row("window", "cells", cells.map((length) => (length ? signed(length) : "empty"))),
    row(segment?.weight === 0 ? "backup" : "segment", "ranges", segment ? segment.cells : cells.map(() => "–")));
}

// `flow` and `model` are what views/explain.py gives. The player stops by itself once the element leaves the page.
function explainer(flow, model, { playing = false } = {}) {
  const last = flow.lengths.length - 1;
  let current = 0, timer = null;
  const drawing = drawFlow(flow, model, goTo), step = html("div", { class: "step" });
  const slider = html("input", { type: "range", min: 1, max: last + 1, "aria-label": "Packet", oninput: () => goTo(slider.value - 1) });
  const play = html("button", { class: "play", onclick: () => (timer ? pause() : start(current === last ? 0 : current + 1)) }, "Play");
  const difference = differenceWords(flow, model);
  const element = html("div", { class: "explainer" },
    verdictHeading(flow), html("p", { class: "soft" }, verdictWords(flow)),
    drawing.element,
    html("div", { class: "player" }, play,
      html("button", { class: "back", "aria-label": "Previous packet", onclick: () => goTo(current - 1) }, "‹"),
      html("button", { class: "on", "aria-label": "Next packet", onclick: () => goTo(current + 1) }, "›"), slider,
      html("span", { class: "key soft" }, model.method === "paper" ? "+ decides, · comes too late, B backup tree" : "+ for, − against, ⇄ takes over, B backup tree")),
    step, difference && html("p", { class: "differs" }, difference), html("p", { class: "leaf" }, leafWords(flow, model)));

  function show(at) {
    current = Math.max(0, Math.min(at, last));
    slider.value = current + 1;
    drawing.show(current);
    fill(step, windowTable(flow, current), stepWords(flow, model, current));
  }
  function pause() {
    clearInterval(timer);
    timer = null;
    play.textContent = "Play";
    element.classList.remove("playing");
  }
  function start(at) {
    show(at);
    play.textContent = "Pause";
    element.classList.add("playing");
    timer = setInterval(() => (current < last && element.isConnected ? show(current + 1) : pause()), STEP_MS);
  }
  function goTo(at) {
    pause();
    show(at);
  }

  // At rest it shows the match that settled the verdict.
  const settled = flow.entries.findIndex((entry, at) => at + 1 >= flow.at && flow.segments[entry]?.weight);
  if (playing) start(0);
  else show(settled < 0 ? last : settled);
  return element;
}
