// The live panels: the network, each class of service, and the last minute's latency.

const ROUTINGS = { class: "Class-aware", ecmp: "Class-blind" };

// Pictures are drawn at their panel's size, in units that make the page's type 18 high.
function canvasSize(id) {
  const scale = 18 / parseFloat(getComputedStyle(document.documentElement).fontSize);
  return { width: byId(id).clientWidth * scale, height: byId(id).clientHeight * scale };
}

function networkPanel(setup, onLink) {
  const fastest = Math.max(0, ...setup.network.links.map((link) => link.mbps ?? 0));
  let network = null, drawnAt = "";
  return (state, only) => {
    const size = canvasSize("network");
    if (drawnAt !== JSON.stringify(size)) {
      drawnAt = JSON.stringify(size);
      network = drawNetwork(setup.network, { ...size, font: 19, onLink });
      fill(byId("network"), network.element);
    }
    const mbps = state.mbps ?? setup.network.links.map(() => SERVICES.map(() => 0));
    network.show(mbps, { top: Math.max(fastest, ...mbps.flat()), only, cut: state.cut });
    byId("now").textContent = `${ROUTINGS[state.routing]} routing`;
    Object.assign(byId("status"), { textContent: setup.title, hidden: state.cut.length > 0 });
    byId("replay").textContent = `Replay ${state.replay}: ${Math.floor(100 * state.progress)}%`;
    const routedRound = state.cut.length === state.avoided.length ? ", rerouted" : "";
    const links = state.cut.length > 1 ? `${state.cut.length} links` : "link";
    Object.assign(byId("down"), { textContent: `✗ ${links} down${routedRound}`, hidden: !state.cut.length });
  };
}

function queueCell(setup, state, at) {
  const shared = state.routing === "ecmp", frames = state.queues?.[at] ?? 0;
  const room = shared ? setup.buffer : Math.floor(setup.buffer / SERVICES.length);
  const span = shared ? { rowspan: SERVICES.length } : {};
  if (shared && at) return null;
  if (!setup.buffer) return html("td", span, html("p", { class: "waiting soft" }, "unshaped"));
  return html("td", span,
    html("div", { class: `queue ${shared ? "" : SERVICES[at]}` }, html("span", { style: `width:${Math.min(100, (100 * frames) / room)}%` })),
    html("p", { class: "waiting" }, `${frames} of ${room}`, shared && ", shared by all"));
}

// Towards a replay's end a service may have no packets left. Its last latency then stays, greyed.
function servicesPanel(setup) {
  let latest = {}, routing = null;
  const head = [[setup.labelled ? "true service" : "service", 25], ["95% arrive within", 27], ["lost", 12], ["Mbit/s", 12], ["fullest queue", 24]];
  return (state) => {
    if (routing !== state.routing) [latest, routing] = [{}, state.routing];
    const rows = SERVICES.map((service, at) => {
      const { p95, loss, mbps } = state.services[service];
      latest[service] = p95 ?? latest[service];
      return html("tr", { id: service },
        html("td", {}, marked(service)),
        html("td", { class: `figure p95 ${p95 == null ? "stale" : ""}` }, html("b", {}, latest[service] == null ? "–" : brief(latest[service])), " ms"),
        html("td", { class: "figure" }, loss == null ? "–" : percent(loss)),
        html("td", { class: "figure" }, mbps ? mbps.toFixed(1) : "idle"),
        queueCell(setup, state, at));
    });
    const headings = head.map(([name, width], at) => html("th", { class: at ? "figure" : null, style: `width:${width}%` }, name));
    fill(byId("services"), html("table", {}, html("thead", {}, html("tr", {}, headings)), html("tbody", {}, rows)));
  };
}

function historyPanel(setup) {
  return (state, only) => {
    byId("overloaded").hidden = !state.overloaded;
    const to = Math.max(state.seconds, setup.historySeconds / 3), from = Math.max(0, to - setup.historySeconds);
    const bands = state.routings.map(([seconds, routing], at) => ({
      from: seconds, to: state.routings[at + 1]?.[0] ?? Math.max(seconds, state.seconds), shaded: routing === "ecmp", name: ROUTINGS[routing].replace("Class-", ""),
    })).filter((band) => band.to > from);
    const rows = state.latency.filter(([seconds]) => seconds >= from);
    fill(byId("latency"), drawChart(rows, latencyAxis(rows), { ...canvasSize("latency"), font: 16, from, to, events: state.events, bands, only }));
  };
}
