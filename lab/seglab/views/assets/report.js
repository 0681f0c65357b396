// Draws the report's figures into the places that views/report leaves for them.

const figuresIn = (id) => [...(byId(id)?.children ?? [])];

function drawPaths() {
  const figures = figuresIn("paths"), large = byId("paths").classList.contains("stacked");
  const size = large ? { width: 1100, height: DATA.network.nodes.length > 50 ? 620 : 440 }
    : { width: figures.length > 1 ? 540 : 1100, height: 340 };
  const top = Math.max(...DATA.mbps.flat(2)); // one scale, so that the two can be compared
  const networks = figures.map((figure) => {
    const network = drawNetwork(DATA.network, { ...size, font: 18 });
    figure.append(network.element);
    return network;
  });
  const show = (only) => networks.forEach((network, at) => network.show(DATA.mbps[at], { top, only }));
  byId("legend").append(legend(show));
  show(null);
}

function drawTimelines() {
  const size = { width: DATA.timelines.length > 1 ? 540 : 1100, height: 270, font: 15 };
  const axis = latencyAxis(DATA.timelines.flatMap((timeline) => timeline.latency));
  DATA.timelines.forEach(({ seconds, latency, accuracy, events }, at) => {
    const to = seconds || 1, ofNetwork = (event) => event.kind === "link" || event.kind === "load";
    figuresIn("latency")[at].append(drawChart(latency, axis, { ...size, to, events: events.filter(ofNetwork) }));
    figuresIn("accuracy")[at]?.append(drawChart(accuracy, ACCURACY_AXIS, { ...size, to, events: events.filter((event) => !ofNetwork(event)) }));
  });
}

function browseFlows() {
  const kinds = Object.entries({
    "All of the sample": () => true,
    "Right verdicts": (flow) => flow.label != null && !isWrong(flow),
    "Wrong verdicts": isWrong,
    "Lost packets or collided": (flow) => flow.collided || flow.reordered || flow.said.includes(-1),
  }).filter(([, belongs]) => DATA.flows.some(belongs));
  const summary = (flow) => `Flow ${flow.flow}: ` + (flow.label == null ? flow.predicted ?? "nothing arrived"
    : isWrong(flow) ? `✗ ${flow.label}, taken for ${flow.predicted ?? "nothing"}` : `✓ ${flow.label}`);
  const kind = html("select", { id: "kind", "aria-label": "Which flows", onchange: list }, kinds.map(([name]) => html("option", {}, name)));
  const choice = html("select", { id: "choice", "aria-label": "Flow", onchange: () => move(0) });

  function move(by) {
    choice.selectedIndex = (choice.selectedIndex + by + choice.length) % choice.length;
    fill(byId("explainer"), explainer(DATA.flows[choice.value], DATA.model));
  }
  function list() {
    const [, belongs] = kinds[kind.selectedIndex];
    fill(choice, DATA.flows.map((flow, at) => belongs(flow) && html("option", { value: at }, summary(flow))));
    move(0);
  }
  byId("browser").append(kind, choice,
    html("button", { id: "previous", onclick: () => move(-1) }, "Previous flow"),
    html("button", { id: "next", onclick: () => move(1) }, "Next flow"));
  list();
}

if (DATA.network) {
  drawPaths();
  drawTimelines();
}
browseFlows();
